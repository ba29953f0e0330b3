"""Train, validate and test a model that links medications to their attributes and events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from data_builders import Corpus, choose_reach, load_corpus, load_pairs
from medrel.errors import MedrelError, exit_on_error
from medrel.files import public_name
from medrel.models.base import NoteModel
from medrel.models.baselines.pair import PairModel
from medrel.models.joint.model import JointModel
from medrel.models.relation_model import RelationModel
from medrel.models.shared.model import SharedModel
from medrel.training import starting_point
from medrel.training.evaluation import FROM_TEXT
from medrel.training.flags import RunArguments, flag, parse_flags
from medrel.training.run import Run
from medrel.training.svm_fitting import fit_svm
from metrics import load_metric

ENCODER_MODELS: dict[str, type[RelationModel | JointModel]] = {
    "pair": PairModel,
    "shared": SharedModel,
    "joint": JointModel,
}
DEFAULT_SAMPLERS = {"pair": "edge", "shared": "all", "joint": "all"}
LONGEST_INFERRED = 2048
"""The most that an inferred maximum length may be, for models that have no limit of their own."""
JOINT_SLACK = 32
"""Tokens added to an inferred limit, since a further pair costs the joint model little."""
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


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_error():
        arguments, given = parse_flags(RelationArguments, __doc__, argv)
        trained = starting_point.trained_model("relations", arguments, given)
        architecture = trained.architecture if trained else arguments.architecture or "pair"
        if architecture == "svm" and (arguments.sampler or arguments.max_seq_length):
            raise MedrelError("the SVM picks its own pairs: drop --sampler and --max_seq_length")
        seed = starting_point.split_seed(given, trained)
        corpus = load_corpus(arguments.dataset, arguments.data_dir, seed, arguments.hub_dir)
        defaults = trainer_defaults(architecture, corpus)
        run = Run("relations", arguments, given, defaults, corpus, load_metric)

        if trained is not None and not run.args.do_train:
            if isinstance(trained, RelationModel | JointModel) and arguments.max_seq_length:
                own = replace(corpus, schema=trained.schema)
                trained.set_reach(choose_reach(own, trained.tokenizer, arguments.max_seq_length))
            run.execute(trained, None)
        elif not any(document.entities for document in run.training_notes):
            raise MedrelError("the training notes have no entities to learn from")
        elif architecture != "joint" and not any(d.relations for d in run.training_notes):
            raise MedrelError(
                "the training notes have no relations to learn from. --architecture joint learns "
                "mentions and attributes without them."
            )
        elif architecture == "svm":
            run.execute(fit_svm(run.training_notes, **run.description()), None)
        else:
            run.execute(*prepare_encoder_model(architecture, arguments, run, corpus, trained))


def trainer_defaults(architecture: str, corpus: Corpus) -> dict[str, Any]:
    defaults = dict(DEFAULTS[architecture])
    if corpus.is_sample:
        defaults |= SAMPLE_DEFAULTS.get(architecture, {})
    if architecture == "joint":
        has_relations = any(document.relations for document in corpus.notes["train"])
        task = "relations" if has_relations else "entities"
        defaults["metric_for_best_model"] = f"{FROM_TEXT}_{task}_f1"
    return defaults


def prepare_encoder_model(
    architecture: str,
    arguments: RelationArguments,
    run: Run,
    corpus: Corpus,
    trained: NoteModel | None,
) -> tuple[NoteModel, Sequence[Any]]:
    """The model to train, and its examples from the sampler's split of the dataset."""
    is_joint = architecture == "joint"
    name = starting_point.encoder_name(arguments, small=is_joint or corpus.is_sample)
    encoder = starting_point.load_encoder(name, trained)
    if architecture != "pair":
        run.suit_learning_rate_to(encoder)
    sampler = arguments.sampler or DEFAULT_SAMPLERS[architecture]
    description = run.description(encoder=public_name(name), sampler=sampler)
    model = starting_point.new_model(ENCODER_MODELS[architecture], encoder, trained, **description)

    longest = encoder.longest_sequence if architecture == "pair" else LONGEST_INFERRED
    lengths = choose_reach(corpus, encoder.tokenizer, arguments.max_seq_length, longest)
    if is_joint and arguments.max_seq_length is None:
        lengths = {kind: length + JOINT_SLACK for kind, length in lengths.items()}
    model.set_reach(lengths)
    if lengths:
        run.say("Maximum lengths: " + ", ".join(f"{kind} {n}" for kind, n in lengths.items()))

    sampled = None
    if sampler != "all" and lengths:
        split, seed = f"train_{sampler}", run.given.get("seed", corpus.seed)
        rows = load_pairs(corpus, encoder.tokenizer, lengths, seed, [split])[split]
        sampled = defaultdict(set)
        for note_id, *pair in zip(*(rows[n][:] for n in ("note_id", "head", "tail")), strict=True):
            sampled[note_id].add(tuple(pair))
    if isinstance(model, JointModel):
        return model, model.training_examples(corpus.notes["train"], sampled, run.args.seed)
    return model, model.training_examples(run.training_notes, sampled)


if __name__ == "__main__":
    main()
