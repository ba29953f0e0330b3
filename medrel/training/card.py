"""A model's card, and pushing a model with it.

A card is built from counts, settings and scores, never from notes or paths.
"""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import medrel
from medrel import hub
from medrel.display import card_template
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.files import scratch_folder
from medrel.models.base import NoteModel
from medrel.training.flags import RunArguments
from medrel.training.results import score_tables


def model_card(model: NoteModel, official_rules: str | None, results: Mapping[str, Any]) -> str:
    """The text of a model's README.md."""
    libraries = {name: version(name) for name in ("torch", "transformers", "datasets")}
    return card_template("medrel.training").render(
        architecture=model.architecture,
        task=model.config.task,
        schema=model.schema,
        max_lengths=getattr(model.config, "reach", None),
        precision=getattr(model.config, "precision", None),
        provenance=model.config.provenance,
        notices=dict.fromkeys(
            filter(None, [model.config.provenance.get("notice"), results.get("notice")])
        ),
        scored_on=results.get("dataset"),
        tables=list(score_tables(results, model, official_rules)),
        versions={"medrel": medrel.__version__, **libraries},
        longest_note=f"{MAX_NOTE_CHARACTERS:,}",
    )


def push_model(
    model: NoteModel, card: str, name: str, arguments: RunArguments, token: str | None
) -> str:
    """Push a model and its card, and say where. It is saved afresh, so no other file goes along."""
    with scratch_folder() as folder:
        model.save_pretrained(folder)
        (folder / "README.md").write_text(card, encoding="utf-8")
        files = {path.name: path for path in folder.iterdir()}
        return hub.push(files, "models", name, arguments.hub_dir, arguments.hub_endpoint, token)
