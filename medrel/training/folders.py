"""A run's output folder: choosing it, protecting what it holds, and saving into it."""

import shutil
from itertools import count
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import private_folder
from medrel.models.base import NoteModel
from medrel.training.checkpoints import last_checkpoint
from medrel.training.results import RESULTS

RUNS = Path("runs")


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
    can_resume = last_checkpoint(folder) is not None
    if (folder / "config.json").exists():
        raise MedrelError(
            f"{folder} already holds a model. Choose another --output_dir, "
            f"{'add --resume_from_checkpoint, ' * can_resume}or only evaluate it with --do_eval "
            "or --do_predict."
        )
    if can_resume:
        raise MedrelError(
            f"{folder} holds the checkpoints of an unfinished run. Add --resume_from_checkpoint "
            "to continue it, or choose another --output_dir."
        )
    for name in ("README.md", "predictions"):
        if (folder / name).exists() and not (folder / RESULTS).exists():
            raise MedrelError(f"{folder} holds a {name} of its own. Choose another --output_dir.")


def save_model(model: NoteModel, folder: Path) -> None:
    """The config arrives last, so that a half-saved folder never passes for a model."""
    staging = folder / ".saving"
    shutil.rmtree(staging, ignore_errors=True)
    model.save_pretrained(private_folder(staging))
    for path in sorted(staging.iterdir(), key=lambda path: path.name == "config.json"):
        path.replace(folder / path.name)
    staging.rmdir()
