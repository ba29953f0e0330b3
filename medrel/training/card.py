"""A model's card. It is built from counts, settings and scores, never from notes or paths."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import medrel
from medrel.display import card_template
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.models.base import NoteModel
from medrel.training.results import STAGE_NAMES, score_rows


def model_card(model: NoteModel, official_rules: str | None, results: Mapping[str, Any]) -> str:
    libraries = {name: version(name) for name in ("torch", "transformers", "datasets")}
    return card_template("medrel.training").render(
        architecture=model.architecture,
        task=model.config.task,
        schema=model.schema,
        reach=getattr(model.config, "reach", None),
        provenance=model.config.provenance,
        notices=dict.fromkeys(
            filter(None, [model.config.provenance["notice"], results.get("notice")])
        ),
        scored_on=results.get("dataset"),
        scores={
            title: rows
            for stage, title in STAGE_NAMES.items()
            if (rows := score_rows(results, stage, model, official_rules))
        },
        versions={"medrel": medrel.__version__, **libraries},
        longest_note=f"{MAX_NOTE_CHARACTERS:,}",
    )
