"""A Trainer that validates the way users predict: whole notes in, annotated notes out."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import Sampler
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback
from transformers.trainer_pt_utils import LengthGroupedSampler

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.models.base import NoteModel
from medrel.training.progress import ProgressBar, ProgressLines


class NoteTrainer(Trainer):
    """Trains a `NoteModel`. `eval_dataset` holds notes, and `compute_metrics` is an `Assessor`."""

    model: NoteModel
    train_dataset: Any
    eval_dataset: Any
    compute_metrics: Any
    optimizer: Any
    rate_decay_per_epoch: float | None = None
    cpu_bfloat16 = False
    """Whether steps compute in bfloat16 although no flag asks for it. Validation never does."""

    def __init__(self, **settings: Any):
        super().__init__(**settings)
        self.remove_callback(PrinterCallback)
        if self.pop_callback(ProgressCallback):
            self.add_callback(ProgressBar)
        self.add_callback(ProgressLines)
        if isinstance(self.train_dataset, TrainerCallback):  # It changes with the epoch.
            self.add_callback(self.train_dataset)

    def compute_loss(self, *args: Any, **kwargs: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16) if self.cpu_bfloat16 else nullcontext():
            return super().compute_loss(*args, **kwargs)

    def assess(
        self, model: NoteModel, documents: Sequence[Document], prefix: str
    ) -> tuple[list[Document], dict[str, float]]:
        """A model's predictions for the notes, and its scores with `prefix` before their keys."""
        with self.accelerator.autocast():
            predicted, scores = self.compute_metrics(model, documents)
        return predicted, {f"{prefix}_{name}": value for name, value in scores.items()}

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        _, scores = self.assess(self.model, eval_dataset or self.eval_dataset, metric_key_prefix)
        chosen = self.args.metric_for_best_model
        if chosen and f"{metric_key_prefix}_{chosen.removeprefix('eval_')}" not in scores:
            raise MedrelError(f"--metric_for_best_model must be one of {', '.join(scores)}")
        self.log(dict(scores))
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, scores
        )
        return scores

    def create_optimizer(self, model: Any = None) -> Optimizer:
        """Give each weight the rate that its model asks for."""
        decaying = set(self.get_decay_parameter_names(self.model))
        groups: dict[tuple[float, float], list[Any]] = {}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                rate = self.model.learning_rate_of(name, self.args.learning_rate)
                decay = self.args.weight_decay if name in decaying else 0.0
                groups.setdefault((rate, decay), []).append(parameter)
        optimizer_class, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)
        # Logs show the first group's rate, which should be the one that the user set.
        ordered = sorted(groups, key=lambda group: group[0] != self.args.learning_rate)
        options.setdefault(
            "params", [{"params": groups[g], "lr": g[0], "weight_decay": g[1]} for g in ordered]
        )
        self.optimizer_cls_and_kwargs = (optimizer_class, options)
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if (decay := self.rate_decay_per_epoch) and self.lr_scheduler is None:
            batches = len(self.get_train_dataloader())
            epoch_steps = math.ceil(batches / self.args.gradient_accumulation_steps)
            self.lr_scheduler = LambdaLR(
                optimizer or self.optimizer, lambda step: decay ** (step // epoch_steps)
            )
        return super().create_scheduler(num_training_steps, optimizer)

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler | None:
        """Group by the examples' own lengths. Trainer has no public hook for its sampler."""
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return LengthGroupedSampler(batch_size, lengths=[len(e) for e in self.train_dataset])
