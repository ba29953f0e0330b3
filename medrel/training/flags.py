"""A run's flags, from the command line or a JSON file, over each architecture's defaults."""

import json
import logging
import math
import sys
from argparse import HelpFormatter, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import torch
from transformers import HfArgumentParser, TrainingArguments

from medrel.errors import MedrelError, failing_as
from medrel.formats.validation import parse_json
from medrel.models.loading import half_precision

logger = logging.getLogger(__name__)


def flag(help_text: str, default: Any = None, **options: Any) -> Any:
    return field(default=default, metadata={"help": help_text, **options})


@dataclass
class RunArguments:
    """The flags that both training scripts add to Trainer's."""

    dataset: str = flag("made, n2c2, brat, bioc, jsonl, or a built or pushed dataset.", "")
    data_dir: str | None = flag("The corpus. Without it, made and n2c2 use the bundled sample.")
    model_name_or_path: str | None = flag("An encoder, a trained model, or starter.")
    architecture: str | None = None
    replay: str | None = flag(
        "When training a model further, also learn from the bundled invented notes: with their "
        "labels, with the starting model's own, or not at all. Default: labelled from the starter; "
        "otherwise self if the new notes lack one of the model's labels, else none.",
        choices=["labelled", "self", "none"],
    )
    predictions_dir: str | None = flag(
        "For the annotated test notes. Default: OUTPUT_DIR-predictions, beside a model's folder."
    )
    hub_dir: str | None = flag("The local hub. Default: $MEDREL_HUB, or your data directory.")
    hub_endpoint: str | None = flag("Push to this Hub-compatible server, not to the local hub.")


class OneGpuArguments(TrainingArguments):
    """Trainer's flags, for at most one GPU in each process.

    With more, Trainer would use `DataParallel`, which cuts apart batches that lie end to end.
    """

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)

    @property
    def idle_gpus(self) -> int:
        return super().n_gpu - self.n_gpu


Arguments = TypeVar("Arguments", bound=RunArguments)

_UNSET = object()
_COMMON_DEFAULTS = {
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "save_total_limit": 2,
    "logging_strategy": "epoch",
    "remove_unused_columns": False,
}
_POSITIVE = (
    *("num_train_epochs", "learning_rate"),
    *("per_device_train_batch_size", "gradient_accumulation_steps"),
)
_WITHOUT_EFFECT = ("label_smoothing_factor", "neftune_noise_alpha")
# Trainer would upload all of output_dir, and store the token in every checkpoint.
_KEPT_FROM_TRAINER = ("push_to_hub", "hub_token")


def parse_flags(
    arguments_class: type[Arguments], description: str | None, argv: Sequence[str] | None
) -> tuple[Arguments, dict[str, Any]]:
    """The script's own arguments, and those Trainer flags that the user gave."""
    classes: list[Any] = [arguments_class, TrainingArguments]
    parser = HfArgumentParser(
        classes,
        description=description,
        usage="%(prog)s [FLAGS.json] --dataset NAME [flags]",
        allow_abbrev=False,
        conflict_handler="resolve",
        formatter_class=HelpFormatter,  # Trainer's own defaults are not ours.
    )
    parser.add_argument(
        "--resume_from_checkpoint",
        nargs="?",
        const="last",
        help="A checkpoint folder. Alone: the last complete checkpoint in --output_dir.",
    )
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0].endswith(".json"):
        words[:1] = _words_from_json(Path(words[0]))
    # argparse fills in no default for a name that the namespace already has.
    unset = Namespace(**dict.fromkeys(vars(parser.parse_args([])), _UNSET))
    parsed = vars(parser.parse_args(words, unset))
    given = {name: value for name, value in parsed.items() if value is not _UNSET}
    for name in [name for name in given if name.startswith("no_")]:
        given[name.removeprefix("no_")] = given.pop(name)
    own = {item.name for item in fields(arguments_class)}
    arguments = arguments_class(**{name: given.pop(name) for name in own & given.keys()})
    if not arguments.dataset:
        parser.error("the flag --dataset is required")
    if not any(given.get(stage) for stage in ("do_train", "do_eval", "do_predict")):
        given = {"do_train": True, "do_eval": True, "do_predict": True, **given}
    return arguments, given


def _words_from_json(path: Path) -> list[str]:
    """A file of flags as a command line, which gives it the same checks."""
    stored = parse_json(path.read_bytes(), str(path))
    if not isinstance(stored, dict):
        raise MedrelError(f"{path} must hold one JSON object of flags")
    words = []
    for name, value in stored.items():
        values = value if isinstance(value, list) else [value]
        if value is not None and values:
            words += [f"--{name}", *(v if isinstance(v, str) else json.dumps(v) for v in values)]
    return words


def training_arguments(
    given: Mapping[str, Any], defaults: Mapping[str, Any], *, validates: bool
) -> OneGpuArguments:
    """The given flags over the defaults, with saving and validation kept in step."""
    _check_numbers(given)
    settings = {**_COMMON_DEFAULTS, **defaults, **given}
    has_accelerator = torch.accelerator.is_available()
    # Without use_cpu, two CPU processes would each train alone into one folder.
    settings.setdefault("use_cpu", not has_accelerator)
    settings.setdefault("dataloader_pin_memory", has_accelerator)
    if not validates:
        settings.update(eval_strategy="no", do_eval=False, load_best_model_at_end=False)
    elif given.get("eval_strategy") == "steps" or "eval_steps" in given:
        settings["eval_strategy"] = given.get("eval_strategy", "steps")
        settings["save_strategy"] = given.get("save_strategy", "steps")
        settings.setdefault("save_steps", given.get("eval_steps", 500))
        settings.setdefault("eval_steps", settings["save_steps"])
    elif given.get("save_strategy") == "steps" or "save_steps" in given:
        settings["save_strategy"] = given.get("save_strategy", "steps")
        if given.get("load_best_model_at_end") and "eval_strategy" not in given:
            settings.update(eval_strategy="steps", eval_steps=given.get("save_steps", 500))
    if "logging_steps" in given:
        settings["logging_strategy"] = given.get("logging_strategy", "steps")
    evaluates = settings["eval_strategy"] != "no"
    if "load_best_model_at_end" not in given:
        comparable = evaluates and settings["save_strategy"] in (settings["eval_strategy"], "best")
        settings["load_best_model_at_end"] = comparable and settings.get("load_best_model_at_end")
    if evaluates:
        settings.setdefault("metric_for_best_model", "f1")
    for name in _WITHOUT_EFFECT:
        if settings.pop(name, None):
            logger.warning("--%s has no effect on medrel's models", name)
    for name in _KEPT_FROM_TRAINER:
        settings.pop(name, None)
    with failing_as("these flags do not work"):
        arguments = OneGpuArguments(**settings)
    if arguments.idle_gpus:
        logger.warning(
            "This run uses one GPU. For all, start it with accelerate launch --multi_gpu"
        )
    if arguments.bf16 and arguments.device.type == "cuda" and half_precision() != torch.bfloat16:
        logger.warning("This GPU only emulates bfloat16, slowly. Use --fp16.")
    return arguments


def _check_numbers(given: Mapping[str, Any]) -> None:
    """Refuse numbers on which Trainer would fail obscurely, or learn nothing."""
    for name in _POSITIVE:
        unused = name == "num_train_epochs" and given.get("max_steps", 0) > 0
        if name in given and not unused and not 0 < given[name] < math.inf:
            raise MedrelError(f"--{name} must be above 0, not {given[name]}")
