"""What one run of a script is to do: its flags, its notes and its folders."""

import math
import sys
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

from accelerate.utils import broadcast_object_list
from transformers import set_seed

from medrel import hub
from medrel.document import Document
from medrel.files import private_folder
from medrel.schema import Schema
from medrel.text.clean import clean_note
from medrel.training import checkpoints, cpu, folders
from medrel.training.evaluation import Assessor
from medrel.training.flags import RunArguments, training_arguments

_RECORDED_SETTINGS = (
    *("num_train_epochs", "max_steps", "per_device_train_batch_size"),
    *("gradient_accumulation_steps", "learning_rate", "lr_scheduler_type", "warmup_steps"),
    *("optim", "weight_decay", "bf16", "fp16", "load_best_model_at_end"),
)


class Corpus(Protocol):
    """What a run needs of `data_builders.Corpus`."""

    @property
    def name(self) -> str: ...
    @property
    def format(self) -> str: ...
    @property
    def schema(self) -> Schema: ...
    @property
    def notes(self) -> Mapping[str, list[Document]]: ...
    @property
    def seed(self) -> int: ...
    @property
    def sample_notice(self) -> str | None: ...
    @property
    def is_sample(self) -> bool: ...
    @property
    def official_rules(self) -> str | None: ...


class Run:
    """A script's flags and corpus, and the stages that they ask for.

    Args:
        architecture: The kind of model.
        arguments: The script's own flags.
        given: The Trainer flags that the user gave.
        defaults: The architecture's values for other Trainer flags.
        corpus: The notes to train on and to score.
        load_metric: Gives an `evaluate` module by name.
    """

    def __init__(
        self,
        architecture: str,
        arguments: RunArguments,
        given: Mapping[str, Any],
        defaults: Mapping[str, Any],
        corpus: Corpus,
        load_metric: Callable[[Any], Any],
    ):
        self.arguments, self.given, self.corpus = arguments, given, corpus
        self.results: dict[str, Any] = {
            "dataset": corpus.name,
            "notes_digest": folders.notes_digest(corpus.notes),
        }
        has_relations = any(note.relations for part in corpus.notes.values() for note in part)
        self.assessor = Assessor(cache(load_metric), corpus.official_rules, has_relations)
        self.args = training_arguments(
            given, defaults, validates=bool(corpus.notes.get("validation"))
        )
        self.hub_name = given.get("hub_model_id") or f"{corpus.name}-{architecture}"
        if given.get("push_to_hub"):
            hub.check_push(self.hub_name, arguments.hub_dir, arguments.hub_endpoint)
        self.checkpoint = checkpoints.checkpoint_to_resume(given, self.folder)
        self._check_output_dir()
        cpu.use_all_cores()
        set_seed(self.args.seed)
        if corpus.sample_notice:
            self.results["notice"] = corpus.sample_notice
            self.say(f"{'=' * 79}\n{corpus.sample_notice}\n{'=' * 79}")

    @property
    def folder(self) -> Path:
        return Path(str(self.args.output_dir))

    @property
    def predictions_folder(self) -> Path:
        if self.arguments.predictions_dir:
            return Path(self.arguments.predictions_dir).expanduser()
        return folders.predictions_folder(self.folder, has_model=self._has_model)

    @property
    def _has_model(self) -> bool:
        return self.args.do_train or folders.holds_model(self.folder)

    @cached_property
    def training_notes(self) -> list[Document]:
        """Their clean views, without the mentions that contradict them."""
        return [clean_note(document.for_training()) for document in self.corpus.notes["train"]]

    @property
    def stages(self) -> dict[str, list[Document]]:
        """The notes to score after training, by the prefix of their results."""
        asked = {
            "eval": self.given.get("do_eval") and self.corpus.notes.get("validation"),
            "predict": self.args.do_predict and self.corpus.notes.get("test"),
        }
        return {prefix: notes for prefix, notes in asked.items() if notes}

    def epochs_over(self, examples: int) -> int:
        """How many epochs, whole or not, the flags give a training set of this size."""
        if self.args.max_steps > 0:
            return math.ceil(self.args.max_steps * self.examples_per_step / examples)
        return math.ceil(self.args.num_train_epochs)

    @property
    def examples_per_step(self) -> int:
        args = self.args
        return int(args.train_batch_size * args.gradient_accumulation_steps * args.world_size)

    def description(self, **facts: Any) -> dict[str, Any]:
        """The part of a new model's config that says what it finds and how it was trained."""
        provenance = {
            "dataset": self.corpus.name,
            "training_notes": len(self.corpus.notes["train"]),
            "notice": self.corpus.sample_notice,
            "seed": self.args.seed,
            "split_seed": self.corpus.seed,
            "settings": self.settings(),
        }
        return {"schema": self.corpus.schema.to_dict(), "provenance": provenance | facts}

    def settings(self) -> dict[str, Any]:
        """The Trainer flags that a model's card records."""
        settings = self.args.to_dict()
        return {name: settings[name] for name in _RECORDED_SETTINGS}

    def say(self, message: str) -> None:
        """Tell the user something, once for all processes."""
        if self.args.process_index == 0:
            print(message, file=sys.stderr, flush=True)

    def _check_output_dir(self) -> None:
        """Refuse a folder that is taken, and keep a second corpus's scores from the first's."""
        if "output_dir" not in self.given:
            return
        folder = self.folder.resolve()
        resumes_it = self.checkpoint is not None and self.checkpoint.resolve().parent == folder
        source = Path(self.arguments.model_name_or_path or folder).resolve()
        evaluates_it = not self.args.do_train and source == folder
        if not (resumes_it or evaluates_it):
            folders.refuse_earlier_model(self.folder, trains=self.args.do_train)
        if not self.args.do_train:
            digest = self.results["notes_digest"]
            chosen = folders.folder_for_scores(self.folder, self.corpus.name, digest)
            if chosen != self.folder:
                self.say(f"{self.folder} holds the scores of other notes. These go to {chosen}.")
                self.args.output_dir = str(chosen)

    def open_output_dir(self) -> Path:
        """Create the output folder, once it is sure that the predictions have a place."""
        if "output_dir" not in self.given:
            chosen = [str(folders.new_run_folder()) if self.args.process_index == 0 else None]
            self.args.output_dir = broadcast_object_list(chosen)[0]
        if "predict" in self.stages:
            model_folder = self.folder if self._has_model else None
            folders.check_predictions_folder(self.predictions_folder, model_folder)
        return private_folder(self.folder)
