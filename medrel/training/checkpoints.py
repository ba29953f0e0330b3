"""Finding the checkpoint that a run resumes from, and whether it belongs to that run."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from medrel.errors import MedrelError
from medrel.models.base import NoteModel

_FIXED_ON_RESUME = (
    *("model_type", "schema", "reach", "encoder", "sampler", "split_seed", "training_notes"),
    *("lineage", "replay"),
)


def checkpoint_to_resume(given: Mapping[str, Any], output_dir: Path) -> Path | None:
    """The checkpoint that `--resume_from_checkpoint` names, or None to start afresh."""
    asked = given.get("resume_from_checkpoint")
    if asked is None or asked.lower() == "false" or not given.get("do_train"):
        return None
    if asked.lower() not in ("last", "true"):
        if not _is_complete(Path(asked)):
            raise MedrelError(f"{asked} is not a complete checkpoint")
        return Path(asked)
    if "output_dir" not in given:
        raise MedrelError("--resume_from_checkpoint needs a checkpoint, or an --output_dir")
    # A run killed before its first checkpoint starts again.
    return last_checkpoint(output_dir)


def last_checkpoint(folder: Path) -> Path | None:
    """The newest checkpoint that a kill did not cut short."""
    numbered = {
        int(step): path
        for path in folder.glob("checkpoint-*")
        if (step := path.name.removeprefix("checkpoint-")).isdecimal() and _is_complete(path)
    }
    return numbered[max(numbered)] if numbered else None


def remove_checkpoints(folder: Path) -> None:
    """Delete a finished run's checkpoints. A kill leaves none that passes for complete."""
    for path in folder.glob("checkpoint-*"):
        if path.name.removeprefix("checkpoint-").isdecimal():
            (path / "trainer_state.json").unlink(missing_ok=True)
            shutil.rmtree(path)


def check_checkpoint_fits(checkpoint: Path, model: NoteModel) -> None:
    """Refuse a checkpoint of a run with other data or another model."""
    stored = json.loads((checkpoint / "config.json").read_bytes())
    current = json.loads(model.config.to_json_string(use_diff=False))
    stored, current = ({**config, **config["provenance"]} for config in (stored, current))
    for name in _FIXED_ON_RESUME:
        if stored.get(name) != current.get(name):
            called = "maximum length" if name == "reach" else name
            raise MedrelError(
                f"{checkpoint} was trained with another {called}: {stored.get(name)}. "
                "Resume with the flags and data of the first run."
            )


def _is_complete(checkpoint: Path) -> bool:
    """Whether a checkpoint was fully saved. Trainer writes its state file last."""
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    return True
