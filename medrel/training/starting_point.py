"""What `--model_name_or_path` gives a run: an encoder to start from, or a trained model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from medrel import hub
from medrel.errors import MedrelError
from medrel.files import public_name
from medrel.inference.loading import STARTER, STARTER_FOLDER, model_folder
from medrel.models.base import NoteModel
from medrel.models.configs import Task
from medrel.models.encoder_model import EncoderModel
from medrel.models.loading import config_class_of, load_model
from medrel.models.pretrained import Pretrained
from medrel.models.quiet import quiet_transformers
from medrel.training.flags import RunArguments
from medrel.training.run import Run

PAPER_ENCODER = "google-bert/bert-base-uncased"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SMALL_WIDTH, _SMALL_RATE = 384, 2e-4

Model = TypeVar("Model", bound=EncoderModel)


def trained_model(
    task: Task, arguments: RunArguments, given: Mapping[str, Any]
) -> NoteModel | None:
    """The model that a run evaluates or trains further, if it starts from a trained one."""
    source = arguments.model_name_or_path
    if given.get("do_train") and source != STARTER:
        folder = source and hub.resolve(source, "models", arguments.hub_dir)
        if not folder or config_class_of(folder) is None:
            if arguments.replay not in (None, "none"):
                raise MedrelError("--replay needs a trained model as --model_name_or_path")
            return None
    source = source or given.get("output_dir")
    if source is None:
        raise MedrelError("without --do_train, give a trained model as --model_name_or_path")
    model = load_model(source, task, device="cpu", hub_dir=arguments.hub_dir)
    if arguments.architecture not in (None, model.architecture):
        raise MedrelError(f"{source} is a {model.architecture} model, not {arguments.architecture}")
    if given.get("do_train") and (not isinstance(model, EncoderModel) or model.is_exported):
        raise MedrelError(f"{source} can be evaluated, but not trained further")
    return model


def split_seed(given: Mapping[str, Any], trained: NoteModel | None) -> int | None:
    """The seed of the validation split. A trained model's keeps out the notes that it left out."""
    recorded = trained.config.provenance.get("split_seed") if trained else None
    seed: int | None = given.get("data_seed", given.get("seed") if recorded is None else recorded)
    return seed


def model_to_train(
    model_class: type[Model], run: Run, trained: NoteModel | None, **facts: Any
) -> Model:
    """A new model on a pretrained encoder, or `trained` with the corpus's labels added to its own.

    Also sets the run's default learning rate. `facts` go into the model's provenance.
    """
    if isinstance(trained, model_class):
        description = run.description(
            encoder=trained.config.provenance.get("encoder"),
            lineage=_lineage(trained, run.arguments),
            **facts,
        )
        if not trained.config.provenance.get("notice"):  # It has learned from more than the sample.
            description["provenance"]["notice"] = None
        model = trained.extended(run.corpus.schema, description["provenance"])
    else:
        is_small = run.corpus.is_sample or model_class.config_class.model_type == "medrel-joint"
        name = run.arguments.model_name_or_path or (SMALL_ENCODER if is_small else PAPER_ENCODER)
        description = run.description(encoder=public_name(name), **facts)
        model = model_class.from_encoder(_load_encoder(name), **description)
    if model.fine_tunes_gently and "learning_rate" not in run.given:
        # Wide encoders diverge at the rate that narrow ones need.
        rate = _SMALL_RATE * (_SMALL_WIDTH / max(model.hidden_size, _SMALL_WIDTH)) ** 2
        knows_every_label = trained is not None and trained.schema == model.schema
        run.args.learning_rate = rate / 2 if knows_every_label else rate
    return model


def _lineage(trained: NoteModel, arguments: RunArguments) -> list[dict[str, Any]]:
    """What a card says of `trained` and of the models before it, oldest first."""
    source, provenance = str(arguments.model_name_or_path), trained.config.provenance
    folder = model_folder(source, arguments.hub_dir).resolve()
    is_starter = folder == STARTER_FOLDER.resolve() or provenance.get("name") == STARTER
    latest = {
        "name": STARTER if is_starter else public_name(source),
        "starter": is_starter,
        "dataset": provenance.get("dataset"),
        "training_notes": provenance.get("training_notes"),
        "sample": bool(provenance.get("notice")),
    }
    return [*provenance.get("lineage", ()), latest]


def _load_encoder(name: str) -> Pretrained:
    # A mistyped path would otherwise be sent to the public Hub as a model's name.
    looks_like_path = name.startswith((".", "/", "~")) or Path(name).parts[:1] == ("runs",)
    if looks_like_path and not Path(name).is_dir():
        raise MedrelError(f"--model_name_or_path {name} is not a folder")
    with quiet_transformers():
        return Pretrained.load(name)
