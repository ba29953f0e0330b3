"""Train, validate and test a model that finds medications, their attributes and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import EarlyStoppingCallback

from data_builders import load_corpus
from data_builders.invented import invented_notes
from medrel.errors import MedrelError, exit_on_error
from medrel.models.base import NoteModel
from medrel.models.baselines.bilstm_crf import BilstmCrf
from medrel.models.baselines.word_vectors import read_word_vectors
from medrel.models.encoder_model import EncoderModel
from medrel.models.tagger import Tagger
from medrel.training import starting_point
from medrel.training.flags import RunArguments, flag, parse_flags
from medrel.training.further import with_replay
from medrel.training.run import Run
from medrel.training.stages import execute
from metrics import load_metric

ENCODER_MODELS: dict[str, type[EncoderModel]] = {"transformer": Tagger}
DEFAULTS: dict[str, dict[str, Any]] = {
    "transformer": {
        "per_device_train_batch_size": 2,
        "num_train_epochs": 5,
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
    },
    "bilstm-crf": {
        "per_device_train_batch_size": 50,
        "num_train_epochs": 150,
        "optim": "sgd",
        "learning_rate": 0.1,
        "lr_scheduler_type": "constant",
        "max_grad_norm": 5.0,
        "train_sampling_strategy": "group_by_length",
        "load_best_model_at_end": True,
    },
}
SAMPLE_DEFAULTS: dict[str, dict[str, Any]] = {
    "transformer": {"per_device_train_batch_size": 1, "num_train_epochs": 8},
    "bilstm-crf": {"per_device_train_batch_size": 10, "num_train_epochs": 60},
}
PAPER_RATE_DECAY = 0.99


@dataclass
class EntityArguments(RunArguments):
    """This script's flags, beside Trainer's."""

    architecture: str | None = flag(
        "transformer (default) or bilstm-crf (UArizona's).", choices=list(DEFAULTS)
    )
    word_vectors: str | None = flag("bilstm-crf: a word2vec file, text or binary (.bin).")
    affix_threshold: int = flag("bilstm-crf: how often a prefix or suffix must occur.", 10)
    patience: int = flag("bilstm-crf: stop after this many validations with no gain.", 30)


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_error():
        arguments, given = parse_flags(EntityArguments, __doc__, argv)
        trained = starting_point.trained_model("entities", arguments, given)
        architecture = trained.architecture if trained else arguments.architecture or "transformer"
        if arguments.word_vectors and architecture != "bilstm-crf":
            raise MedrelError("--word_vectors is for --architecture bilstm-crf")
        seed = starting_point.split_seed(given, trained)
        corpus = load_corpus(arguments.dataset, arguments.data_dir, seed, arguments.hub_dir)
        for_sample = SAMPLE_DEFAULTS.get(architecture, {}) if corpus.is_sample else {}
        defaults = DEFAULTS[architecture] | for_sample
        run = Run(architecture, arguments, given, defaults, corpus, load_metric)

        if trained is not None and not run.args.do_train:
            execute(run, trained, None)
        elif not any(document.entities for document in run.training_notes):
            raise MedrelError("the training notes have no entities to learn from")
        elif architecture == "bilstm-crf":
            train_bilstm_crf(arguments, run)
        else:
            train_encoder_model(architecture, run, trained)


def train_encoder_model(architecture: str, run: Run, trained: NoteModel | None) -> None:
    model: Any = starting_point.model_to_train(ENCODER_MODELS[architecture], run, trained)
    examples = model.examples(run.corpus.notes["train"])
    if isinstance(trained, EncoderModel):
        examples = with_replay(run, model, trained, examples, model.examples, invented_notes)
    execute(run, model, examples, start=trained)


def train_bilstm_crf(arguments: EntityArguments, run: Run) -> None:
    path = arguments.word_vectors
    description = run.description(
        word_vectors=path and Path(path).name, affix_threshold=arguments.affix_threshold
    )
    vectors = read_word_vectors(Path(path)) if path else {}
    notes = run.training_notes
    model = BilstmCrf.for_notes(notes, vectors, arguments.affix_threshold, **description)
    stops_early = run.args.load_best_model_at_end
    execute(
        run,
        model,
        model.examples(run.corpus.notes["train"]),
        callbacks=[EarlyStoppingCallback(arguments.patience)] if stops_early else [],
        rate_decay_per_epoch=None if "lr_scheduler_type" in run.given else PAPER_RATE_DECAY,
    )


if __name__ == "__main__":
    main()
