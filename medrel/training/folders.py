"""A run's output folder: choosing it, protecting what it holds, and saving into it."""

import json
import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from medrel.errors import MedrelError
from medrel.files import private_folder
from medrel.model import NoteModel

RUNS = Path("runs")
RESULTS = "all_results.json"


def new_run_folder() -> Path:
    private_folder(RUNS)
    taken = [int(path.name) for path in RUNS.iterdir() if path.name.isdecimal()]
    numbers = count(max(taken, default=0) + 1)
    while True:
        folder = RUNS / str(next(numbers))
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:  # Another run started at the same moment.
            continue
        return folder


def refuse_earlier_model(folder: Path) -> None:
    if (folder / "config.json").exists():
        raise MedrelError(
            f"{folder} already holds a model. Choose another --output_dir, add "
            "--resume_from_checkpoint, or only evaluate it with --do_eval or --do_predict."
        )
    if last_checkpoint(folder):
        raise MedrelError(
            f"{folder} holds the checkpoints of an unfinished run. Add --resume_from_checkpoint "
            "to continue it, or choose another --output_dir."
        )
    for name in ("README.md", "predictions"):
        if (folder / name).exists() and not (folder / RESULTS).exists():
            raise MedrelError(f"{folder} holds a {name} of its own. Choose another --output_dir.")


def last_checkpoint(folder: Path) -> Path | None:
    """The newest checkpoint that a kill did not cut short."""
    numbered = {
        int(step): path
        for path in folder.glob("checkpoint-*")
        if (step := path.name.removeprefix("checkpoint-")).isdecimal() and is_complete(path)
    }
    return numbered[max(numbered)] if numbered else None


def is_complete(checkpoint: Path) -> bool:
    """Trainer writes its state last."""
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    return True


def save_model(model: NoteModel, folder: Path) -> None:
    """The config arrives last, so that a half-saved folder never passes for a model."""
    staging = folder / ".saving"
    shutil.rmtree(staging, ignore_errors=True)
    model.save_pretrained(private_folder(staging))
    for path in sorted(staging.iterdir(), key=lambda path: path.name == "config.json"):
        path.replace(folder / path.name)
    staging.rmdir()


def finish_run(
    script: Callable[[Sequence[str]], None], flags: Sequence[str], folder: Path
) -> dict[str, Any]:
    """The results of a run that this starts, resumes, or finds already done."""
    path = folder / RESULTS
    if not path.exists():
        if last_checkpoint(folder) is None:
            shutil.rmtree(folder, ignore_errors=True)
        script([*flags, "--output_dir", str(folder), "--resume_from_checkpoint"])
        for checkpoint in folder.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)
    results: dict[str, Any] = json.loads(path.read_bytes())
    return results
