"""Train, validate and test a model that links medications to their attributes and events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from data_builders import Corpus, choose_max_lengths, load_corpus, load_pairs, tokenized_notes
from data_builders.invented import invented_notes
from medrel.document import Document
from medrel.errors import MedrelError, exit_on_error
from medrel.inference.candidates import SampledPairs
from medrel.models.base import NoteModel
from medrel.models.baselines.pair import PairModel
from medrel.models.encoder_model import EncoderModel
from medrel.models.joint.model import JointModel
from medrel.models.relation_model import RelationModel
from medrel.models.shared.model import SharedModel
from medrel.text.clean import clean_note
from medrel.text.tokens import tokenize_notes
from medrel.training.evaluation import FROM_TEXT
from medrel.training.flags import RunArguments, flag, parse_flags
from medrel.training.folders import holds_model
from medrel.training.further import with_replay
from medrel.training.run import Run
from medrel.training.stages import execute
from medrel.training.starting_point import model_to_train, split_seed, trained_model
from medrel.training.svm_fitting import fit_svm
from metrics import load_metric

ENCODER_MODELS: dict[str, type[RelationModel | JointModel]] = {
    "pair": PairModel,
    "shared": SharedModel,
    "joint": JointModel,
}
LONGEST_INFERRED = 2048
"""The most that an inferred maximum length may be, for models that have no limit of their own."""
JOINT_SLACK = 32
"""Tokens added to an inferred limit, since a further pair costs the joint model little."""
UNCALIBRATED = [1.0, 0.0]
"""The slope and intercept that leave a probability as it is."""
DEFAULTS: dict[str, dict[str, Any]] = {
    "pair": {
        "per_device_train_batch_size": 16,
        "num_train_epochs": 10,
        "learning_rate": 2e-5,
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
        "load_best_model_at_end": True,
    },
    "shared": {
        "per_device_train_batch_size": 2,
        "num_train_epochs": 6,
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
    },
    "joint": {
        "per_device_train_batch_size": 1,
        "num_train_epochs": 8,
        "warmup_steps": 0.08,
        "weight_decay": 0.01,
    },
    "svm": {},
}
SAMPLE_DEFAULTS: dict[str, dict[str, Any]] = {
    "pair": {"num_train_epochs": 2, "learning_rate": 2e-4},
}


@dataclass
class RelationArguments(RunArguments):
    """This script's flags, beside Trainer's."""

    architecture: str | None = flag(
        "joint (recommended: mentions, attributes and relations), shared, pair (the paper's; "
        "default) or svm (UArizona's).",
        choices=list(DEFAULTS),
    )
    sampler: str | None = flag(
        "Which negatives to train on. Default: edge for pair, all for the others.",
        choices=["edge", "random", "all"],
    )
    max_seq_length: int | None = flag("The longest pair in tokens, for every relation type.")
    calibrate: bool = flag(
        "pair: calibrate on the validation notes and choose links as the shared model does, in "
        "place of the likeliest class. It also works on a trained model, without --do_train.",
        False,
    )


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_error():
        arguments, given = parse_flags(RelationArguments, __doc__, argv)
        trained = trained_model("relations", arguments, given)
        architecture = trained.architecture if trained else arguments.architecture or "pair"
        if architecture == "svm" and (arguments.sampler or arguments.max_seq_length):
            raise MedrelError("the SVM picks its own pairs: drop --sampler and --max_seq_length")
        if arguments.calibrate and architecture != "pair":
            raise MedrelError("--calibrate is for --architecture pair: the others always are")
        seed = split_seed(given, trained)
        corpus = load_corpus(arguments.dataset, arguments.data_dir, seed, arguments.hub_dir)
        defaults = trainer_defaults(architecture, corpus)
        run = Run(architecture, arguments, given, defaults, corpus, load_metric)

        if trained is not None and not run.args.do_train:
            evaluate(trained, arguments, run, corpus)
        elif not any(document.entities for document in run.training_notes):
            raise MedrelError("the training notes have no entities to learn from")
        elif architecture != "joint" and not any(d.relations for d in run.training_notes):
            raise MedrelError(
                "the training notes have no relations to learn from. --architecture joint learns "
                "mentions and attributes without them."
            )
        elif architecture == "svm":
            execute(run, fit_svm(run.training_notes, **run.description()), None)
        else:
            train_encoder_model(architecture, arguments, run, corpus, trained)


def trainer_defaults(architecture: str, corpus: Corpus) -> dict[str, Any]:
    defaults = dict(DEFAULTS[architecture])
    if corpus.is_sample:
        defaults |= SAMPLE_DEFAULTS.get(architecture, {})
    if architecture == "joint":
        has_relations = any(document.relations for document in corpus.notes["train"])
        task = "relations" if has_relations else "entities"
        defaults["metric_for_best_model"] = f"{FROM_TEXT}_{task}_f1"
    return defaults


def evaluate(model: NoteModel, arguments: RelationArguments, run: Run, corpus: Corpus) -> None:
    """Score a trained model, with any other maximum length or calibration that the flags give."""
    if isinstance(model, RelationModel | JointModel) and arguments.max_seq_length is not None:
        own = replace(corpus, schema=model.schema)
        model.set_max_lengths(choose_max_lengths(own, model.tokenizer, arguments.max_seq_length))
    if arguments.calibrate:
        if holds_model(run.folder) or not corpus.notes.get("validation"):
            raise MedrelError("--calibrate needs validation notes, and an --output_dir of its own")
        model.config.calibration = UNCALIBRATED
        model.calibrate(corpus.notes["validation"])
        run.results["calibration"] = model.config.calibration
    execute(run, model, None)


def train_encoder_model(
    architecture: str,
    arguments: RelationArguments,
    run: Run,
    corpus: Corpus,
    trained: NoteModel | None,
) -> None:
    sampler = arguments.sampler or ("edge" if architecture == "pair" else "all")
    model: Any = model_to_train(ENCODER_MODELS[architecture], run, trained, sampler=sampler)
    if arguments.calibrate:
        model.config.calibration = model.config.calibration or UNCALIBRATED
    model.set_max_lengths(lengths := max_lengths(model, corpus, arguments.max_seq_length))
    if lengths:
        run.say("Maximum lengths: " + ", ".join(f"{kind} {n}" for kind, n in lengths.items()))

    sampled = sampled_pairs(model, corpus, sampler, run.given.get("seed", corpus.seed))
    is_joint, seed = architecture == "joint", run.args.seed
    if is_joint:
        examples = model.training_examples(corpus.notes["train"], sampled, seed)
    else:
        examples = model.training_examples(tokenized_notes(corpus, model.tokenizer), sampled)

    def replayed(notes: Sequence[Document]) -> Any:
        if is_joint:
            return model.training_examples(notes, None, seed)
        clean = [clean_note(note) for note in notes]
        return model.training_examples(tokenize_notes(clean, model.tokenizer), None)

    if isinstance(trained, EncoderModel):
        examples = with_replay(run, model, trained, examples, replayed, invented_notes)
    execute(run, model, examples, start=trained)


def max_lengths(model: EncoderModel, corpus: Corpus, asked: int | None) -> dict[str, int]:
    """Each relation type's maximum length. A trained model's only grow, where the notes need it."""
    if asked is not None:
        return choose_max_lengths(replace(corpus, schema=model.schema), model.tokenizer, asked)
    longest = model.config.longest_sequence if model.architecture == "pair" else LONGEST_INFERRED
    slack = JOINT_SLACK if model.architecture == "joint" else 0
    lengths = dict(model.config.reach or {})
    seen = {relation.type for note in corpus.notes["train"] for relation in note.relations}
    if corpus.schema.relation_types:
        for name, needed in choose_max_lengths(corpus, model.tokenizer, None, longest).items():
            if name not in lengths or (name in seen and needed > lengths[name]):
                lengths[name] = needed + slack
    return lengths


def sampled_pairs(
    model: EncoderModel, corpus: Corpus, sampler: str, seed: int
) -> SampledPairs | None:
    """The pairs in the sampler's split of the dataset, or None if every pair counts."""
    if sampler == "all" or not corpus.schema.relation_types:
        return None
    split, pairs = f"train_{sampler}", defaultdict(set)
    rows = load_pairs(corpus, model.tokenizer, model.config.reach, seed, [split])[split]
    for note_id, head, tail in zip(*(rows[n][:] for n in ("note_id", "head", "tail")), strict=True):
        pairs[note_id].add((head, tail))
    return pairs


if __name__ == "__main__":
    main()
