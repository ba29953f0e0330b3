"""One readable line for each epoch, in place of Trainer's dictionaries of every score."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from tqdm.auto import tqdm
from transformers import ProgressCallback, TrainerCallback, TrainerControl, TrainerState

from medrel.training.evaluation import FROM_TEXT

_SHOWN = {
    "loss": "loss",
    "eval_f1": "validation F1",
    f"eval_{FROM_TEXT}_entities_f1": "from raw text: mentions",
    f"eval_{FROM_TEXT}_relations_f1": "relations",
}


class ProgressLines(TrainerCallback):
    """Prints the loss and the overall validation scores of a step on one line."""

    def __init__(self) -> None:
        self._waiting: dict[str, float] = {}

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        logs: Mapping[str, float] = given["logs"]
        self._waiting |= logs
        if "loss" in logs and control.should_evaluate:
            return
        figures = [
            f"{name} {self._waiting[key]:.3f}"
            for key, name in _SHOWN.items()
            if key in self._waiting
        ]
        self._waiting = {}
        if figures and state.is_world_process_zero:
            epoch = f"Epoch {math.ceil(state.epoch or 0)}/{state.num_train_epochs}"
            step = f"step {state.global_step:,}/{state.max_steps:,}"
            tqdm.write(f"{epoch}, {step}: {', '.join(figures)}", file=sys.stderr)


class ProgressBar(ProgressCallback):
    """Trainer's bar, without its logs."""

    def on_log(self, *args: Any, **kwargs: Any) -> None:
        """Leave the logs to `ProgressLines`."""
