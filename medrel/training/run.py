"""One run of a script: train, save, validate, test and publish."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback, set_seed

from medrel import hub
from medrel.document import Document
from medrel.errors import MedrelError, failing_as
from medrel.files import atomic_file, private_folder
from medrel.inference.loading import read_config
from medrel.models.base import NoteModel
from medrel.models.encoder_model import EncoderModel
from medrel.schema import Schema
from medrel.text.clean import clean_note
from medrel.training import checkpoints, cpu, folders
from medrel.training.card import model_card, push_model
from medrel.training.evaluation import Assessor, best_possible_counts, describe_coverage
from medrel.training.flags import RunArguments, training_arguments
from medrel.training.results import (
    BEFORE,
    STAGE_NAMES,
    earlier_results,
    print_scores,
    write_results,
)
from medrel.training.trainer import NoteTrainer

_NOTES_TO_COMPARE = 10
_STEPS_WORTH_TIMING = 100
_SAVING_FLAGS = {"save_strategy", "save_steps", "save_total_limit"}
"""A user who gives one of these wants the checkpoints, so a finished run keeps them."""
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
            return math.ceil(self.args.max_steps * self._examples_per_step / examples)
        return math.ceil(self.args.num_train_epochs)

    @property
    def _examples_per_step(self) -> int:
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
            "settings": self._settings(),
        }
        return {"schema": self.corpus.schema.to_dict(), "provenance": provenance | facts}

    def _settings(self) -> dict[str, Any]:
        settings = self.args.to_dict()
        return {name: settings[name] for name in _RECORDED_SETTINGS}

    def say(self, message: str) -> None:
        if self.args.process_index == 0:
            print(message, file=sys.stderr, flush=True)

    def execute(
        self,
        model: NoteModel,
        examples: Sequence[Any] | None,
        start: NoteModel | None = None,
        callbacks: Sequence[TrainerCallback] = (),
        rate_decay_per_epoch: float | None = None,
    ) -> None:
        """Train, save, score and push, as the flags ask.

        `examples` is None for a model that needs no gradient steps. `start` is the model that
        it is trained further from, which is scored too.
        """
        if examples is not None and not examples:
            raise MedrelError(
                f"the training notes give no examples of {model.config.task} to learn from"
            )
        if not self.args.do_train and not self.stages:
            raise MedrelError("the corpus has no validation or test notes for the stage asked for")
        folder = self._open_output_dir()
        with failing_as("cannot start with these flags"):
            trainer = NoteTrainer(
                model=model,
                args=self.args,
                data_collator=model.collate,
                train_dataset=examples,
                eval_dataset=self.corpus.notes.get("validation"),
                compute_metrics=self.assessor,
                callbacks=list(callbacks),
            )
        trainer.rate_decay_per_epoch = rate_decay_per_epoch
        if start is not None:
            for prefix, notes in self.stages.items():
                scored = trainer.assess(start.to(self.args.device), notes, f"{BEFORE}_{prefix}")
                self.results.update(scored[1])
            start.cpu()
        if examples is not None:
            self._train(trainer, examples)
        if self.args.do_train and self.args.should_save:
            folders.save_model(model, folder)
            trainer.save_state()
        for prefix, notes in self.stages.items():
            self._assess(trainer, notes, prefix)
        if self.args.do_predict and "predict" not in self.stages:
            self.say("The corpus has no test part, so nothing was tested.")
        if self.args.should_save:
            self._report(model, folder)
        trainer.accelerator.wait_for_everyone()

    def _train(self, trainer: NoteTrainer, examples: Sequence[Any]) -> None:
        if self.checkpoint:
            checkpoints.check_checkpoint_fits(self.checkpoint, trainer.model)
        trainer.cpu_bfloat16 = self._prefers_bfloat16(trainer.model, examples)
        settings = self._settings() | {"bf16": self.args.bf16 or trainer.cpu_bfloat16}
        trainer.model.config.provenance |= {"settings": settings}
        with failing_as("training stopped"):
            outcome = trainer.train(str(self.checkpoint) if self.checkpoint else None)
        if not trainer.state.global_step:
            raise MedrelError(
                f"training took no step over its {len(examples):,} examples, so no model was "
                "saved. Check --max_steps, and the batch size with --dataloader_drop_last."
            )
        if not all(weights.isfinite().all() for weights in trainer.model.parameters()):
            raise MedrelError("training diverged, so no model was saved. Lower --learning_rate.")
        self.results.update(outcome.metrics, train_examples=len(examples))
        trainer.model.finish_training(self.corpus.notes.get("validation", []))

    def _prefers_bfloat16(self, model: NoteModel, examples: Sequence[Any]) -> bool:
        """Whether a CPU run that names no precision gains from bfloat16. Resuming keeps it."""
        if self.args.device.type != "cpu" or {"bf16", "fp16"} & self.given.keys():
            return False
        if self.checkpoint:
            return bool(read_config(self.checkpoint)["provenance"]["settings"]["bf16"])
        steps = self.epochs_over(len(examples)) * len(examples) / self._examples_per_step
        if self.args.max_steps > 0:
            steps = self.args.max_steps
        is_faster = (
            isinstance(model, EncoderModel)
            and steps >= _STEPS_WORTH_TIMING
            and cpu.has_bfloat16()
            and cpu.bfloat16_is_faster(model, examples, self.args.train_batch_size)
        )
        if chosen := bool(broadcast_object_list([is_faster])[0]):
            self.say("Training in bfloat16, which measured faster. --bf16 false keeps float32.")
        return chosen

    def _assess(self, trainer: NoteTrainer, notes: list[Document], prefix: str) -> None:
        model = trainer.model
        predicted, scores = trainer.assess(model, notes, prefix)
        self.results.update(scores)
        if self.assessor.scores_task(model.config.task):
            best = best_possible_counts(model, notes)
            self.results |= {f"{prefix}_unreachable": best.fn, f"{prefix}_coverage": best.recall}
            self.say(f"{STAGE_NAMES[prefix]}: {describe_coverage(model, best)}")
        if prefix == "predict" and self.args.should_save:
            folders.write_predictions(predicted, self.predictions_folder, self.corpus.format)

    def _report(self, model: NoteModel, folder: Path) -> None:
        """Write the card and then the results, which mark a run as finished. Then push."""
        earlier = {} if self.args.do_train else earlier_results(folder, self.stages)
        results = earlier | self.results
        card = model_card(model, self.corpus.official_rules, results)
        # A run that was killed while scoring left its model without a card.
        lacks_card = folders.holds_model(folder) and not (folder / "README.md").exists()
        if self.args.do_train or lacks_card:
            with atomic_file(folder / "README.md") as file:
                file.write(card)
        write_results(results, folder)
        if self.args.do_train and _SAVING_FLAGS.isdisjoint(self.given):
            checkpoints.remove_checkpoints(folder)
        print_scores(self.results, model, self.corpus.official_rules)
        if self._is_comparison_thin():
            self.say(
                "So few held-out notes make these changes mostly chance. For a firmer comparison, "
                "put more corrected notes in a test part."
            )
        self.say(f"Results are in {folder}")
        if "predict" in self.stages:
            self.say(f"Predictions, which hold note text, are in {self.predictions_folder}")
        if self.given.get("push_to_hub"):
            token = self.given.get("hub_token")
            landed = push_model(model, card, self.hub_name, self.arguments, token)
            self.say(f"Pushed the model to {landed}")

    def _is_comparison_thin(self) -> bool:
        compares = any(key.startswith(BEFORE) for key in self.results)
        return compares and max(map(len, self.stages.values())) < _NOTES_TO_COMPARE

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

    def _open_output_dir(self) -> Path:
        if "output_dir" not in self.given:
            chosen = [str(folders.new_run_folder()) if self.args.process_index == 0 else None]
            self.args.output_dir = broadcast_object_list(chosen)[0]
        if "predict" in self.stages:
            model_folder = self.folder if self._has_model else None
            folders.check_predictions_folder(self.predictions_folder, model_folder)
        return private_folder(self.folder)
