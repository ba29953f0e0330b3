"""Train, validate and test a model that links medications to their attributes and events."""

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
from medrel.training.flags import RunArguments, flag, parse_flags
from medrel.training.run import Run
from medrel.training.svm_fitting import fit_svm
from metrics import load_metric

ENCODER_MODELS: dict[str, type[RelationModel]] = {"pair": PairModel, "shared": SharedModel}
DEFAULT_SAMPLERS = {"pair": "edge", "shared": "all", "joint": "all"}
LONGEST_SHARED = 2048
"""The most that an inferred reach may be; the shared model itself has no limit."""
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
        "pair (the paper's; default), shared (recommended) or svm (UArizona's).",
        choices=list(DEFAULTS),
    )
    sampler: str | None = flag(
        "Which negatives to train on. Default: edge for pair, all for shared.",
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
        for_sample = SAMPLE_DEFAULTS.get(architecture, {}) if corpus.is_sample else {}
        run = Run("relations", arguments, given, DEFAULTS[architecture] | for_sample, corpus)

        examples = None
        if trained is not None and not run.args.do_train:
            model = trained
            if isinstance(model, RelationModel) and arguments.max_seq_length is not None:
                own = replace(corpus, schema=model.schema)
                model.set_reach(choose_reach(own, model.tokenizer, arguments.max_seq_length))
        elif architecture == "joint":
            model, examples = prepare_joint_model(arguments, run, corpus, trained)
        elif not any(document.relations for document in run.training_notes):
            raise MedrelError("the training notes have no relations to learn from")
        elif architecture == "svm":
            model = fit_svm(run.training_notes, **run.description())
        else:
            model, examples = prepare_encoder_model(architecture, arguments, run, corpus, trained)
        run.execute(model, examples, load_metric("relation_f1"))


def prepare_encoder_model(
    architecture: str,
    arguments: RelationArguments,
    run: Run,
    corpus: Corpus,
    trained: NoteModel | None,
) -> tuple[NoteModel, Sequence[Any]]:
    """An untrained model, and its examples from the sampler's split of the dataset."""
    name = starting_point.encoder_name(arguments, corpus.is_sample)
    encoder = starting_point.load_encoder(name, trained)
    model_class = ENCODER_MODELS[architecture]
    if architecture == "shared":
        run.suit_learning_rate_to(encoder)
    sampler = arguments.sampler or DEFAULT_SAMPLERS[architecture]
    description = run.description(encoder=public_name(name), sampler=sampler)
    model = starting_point.new_model(model_class, encoder, trained, **description)

    longest = encoder.longest_sequence if architecture == "pair" else LONGEST_SHARED
    reach = choose_reach(corpus, encoder.tokenizer, arguments.max_seq_length, longest)
    model.set_reach(reach)
    run.say("Length limits: " + ", ".join(f"{kind} {limit}" for kind, limit in reach.items()))

    split = f"train_{sampler}"
    seed = run.given.get("seed", corpus.seed)
    rows = load_pairs(corpus, encoder.tokenizer, reach, seed, [split])[split]
    sampled = zip(rows["note_id"][:], rows["head"][:], rows["tail"][:], strict=True)
    return model, model.training_examples(run.training_notes, sampled)


def prepare_joint_model(
    arguments: RelationArguments, run: Run, corpus: Corpus, trained: NoteModel | None
) -> tuple[NoteModel, Sequence[Any]]:
    name = starting_point.encoder_name(arguments, is_sample=True)
    encoder = starting_point.load_encoder(name, trained)
    run.suit_learning_rate_to(encoder)
    sampler = arguments.sampler or DEFAULT_SAMPLERS["joint"]
    description = run.description(encoder=public_name(name), sampler=sampler)
    model = starting_point.new_model(JointModel, encoder, trained, **description)
    reach = choose_reach(corpus, encoder.tokenizer, arguments.max_seq_length, LONGEST_SHARED)
    if arguments.max_seq_length is None:
        reach = {name: limit + JOINT_SLACK for name, limit in reach.items()}
    model.set_reach(reach)
    run.say("Length limits: " + ", ".join(f"{kind} {limit}" for kind, limit in reach.items()))
    return model, model.training_examples(corpus.notes["train"], None, run.args.seed)


if __name__ == "__main__":
    main()
