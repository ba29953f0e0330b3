"""One run among many, which an interrupted study may have started or finished."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from medrel.training.checkpoints import last_checkpoint, remove_checkpoints
from medrel.training.results import RESULTS, read_results


def finish_run(
    script: Callable[[Sequence[str]], None], flags: Sequence[str], folder: Path
) -> dict[str, Any]:
    """The results of a run that this starts, resumes, or finds already done."""
    if not (folder / RESULTS).exists():
        if last_checkpoint(folder) is None:
            shutil.rmtree(folder, ignore_errors=True)
        script([*flags, "--output_dir", str(folder), "--resume_from_checkpoint"])
        remove_checkpoints(folder)
    return read_results(folder)
