"""What `--model_name_or_path` gives a run: an encoder to start from, or a trained model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from medrel import hub
from medrel.errors import MedrelError
from medrel.inference.loading import STARTER, STARTER_FOLDER
from medrel.models.base import NoteModel
from medrel.models.configs import Task
from medrel.models.encoder_model import EncoderModel
from medrel.models.loading import config_class_of, load_model
from medrel.models.pretrained import Pretrained
from medrel.models.quiet import quiet_transformers
from medrel.training.flags import RunArguments

PAPER_ENCODER = "google-bert/bert-base-uncased"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Model = TypeVar("Model", bound=EncoderModel)


def trained_model(
    task: Task, arguments: RunArguments, given: Mapping[str, Any]
) -> NoteModel | None:
    """The model that a run evaluates or trains further, if it starts from a trained one."""
    source = arguments.model_name_or_path
    if given.get("do_train"):
        folder = source and (
            STARTER_FOLDER
            if source == STARTER
            else hub.resolve(source, "models", arguments.hub_dir)
        )
        if not folder or config_class_of(folder) is None:
            return None
    source = source or given.get("output_dir")
    if source is None:
        raise MedrelError("without --do_train, give a trained model as --model_name_or_path")
    model = load_model(source, task, device="cpu", hub_dir=arguments.hub_dir)
    if arguments.architecture not in (None, model.architecture):
        raise MedrelError(f"{source} is a {model.architecture} model, not {arguments.architecture}")
    if given.get("do_train") and getattr(model.config, "runtime", None) != "torch":
        raise MedrelError(f"{source} can be evaluated, but not trained further")
    return model


def split_seed(given: Mapping[str, Any], trained: NoteModel | None) -> int | None:
    """A trained model is validated on the notes that its training left out."""
    recorded = trained.config.provenance["split_seed"] if trained else None
    seed: int | None = given.get("data_seed", given.get("seed") if recorded is None else recorded)
    return seed


def encoder_name(arguments: RunArguments, *, small: bool) -> str:
    return arguments.model_name_or_path or (SMALL_ENCODER if small else PAPER_ENCODER)


def load_encoder(name: str, trained: NoteModel | None) -> Pretrained:
    if isinstance(trained, EncoderModel):
        return Pretrained(trained.encoder.transformer, trained.tokenizer)
    # A mistyped path would otherwise be sent to the public Hub as a model's name.
    looks_like_path = name.startswith((".", "/", "~")) or Path(name).parts[:1] == ("runs",)
    if looks_like_path and not Path(name).is_dir():
        raise MedrelError(f"--model_name_or_path {name} is not a folder")
    with quiet_transformers():
        return Pretrained.load(name)


def new_model(
    model_class: type[Model], pretrained: Pretrained, trained: NoteModel | None, **settings: Any
) -> Model:
    """A trained model lends all its weights under the same schema, and else only its encoder."""
    model = model_class.from_encoder(pretrained, **settings)
    if trained is not None and trained.schema == model.schema:
        model.load_state_dict(trained.state_dict())
    return model
