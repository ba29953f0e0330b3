"""Pushing a model and its card, and nothing else of the run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from medrel import hub
from medrel.models.base import NoteModel
from medrel.training.flags import RunArguments


def publish_model(
    model: NoteModel, card: str, name: str, arguments: RunArguments, token: str | None
) -> str:
    """Saving afresh means that no other file of the output folder can travel along."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model.save_pretrained(folder)
        (folder / "README.md").write_text(card, encoding="utf-8")
        files = {path.name: path for path in folder.iterdir()}
        return hub.push(files, "models", name, arguments.hub_dir, arguments.hub_endpoint, token)
