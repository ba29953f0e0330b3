"""Turning a finished training run into the folder that the package ships."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from medrel.display import card_template, markdown_table
from medrel.document import Document
from medrel.inference.loading import STARTER, load_model
from medrel.models.joint.model import JointModel
from medrel.models.labels import carried_weights
from medrel.schema import CLINICAL
from starter_recipe.scores import starter_scores

_LINK_THRESHOLD = 0.3
"""On the held-out notes it finds more reasons than the default does, and costs dosing nothing."""


def save_starter(run: Path, validation: Sequence[Document], dest: Path) -> None:
    """Save the model with n2c2's order of labels, which the table follows, and at half size."""
    trained = JointModel.from_pretrained(run)
    config = type(trained.config).from_dict(
        trained.config.to_dict() | {"schema": CLINICAL.to_dict()}
    )
    # To a model that is trained further from it, the rounds of training are one model.
    config.provenance |= {"name": STARTER, "dataset": "the starter's corpora", "lineage": []}
    config.threshold = _LINK_THRESHOLD
    model = JointModel(config)
    model.tokenizer = trained.tokenizer
    weights = carried_weights(
        trained.state_dict(), trained.label_axes(), model.state_dict(), model.label_axes()
    )
    model.load_state_dict(weights)
    # Rounded first, so that the graphs and the calibration are those of the saved weights.
    model.half().float().finish_training(validation)
    model.half().save_pretrained(dest)
    # Weights are saved for their owner alone, but these are for everyone who installs them.
    shutil.copymode(dest / "config.json", dest / "model.safetensors")


def write_card(folder: Path, corpora: Path) -> str:
    """Score the model on the test sets, and return the table that goes on its card."""
    scores = starter_scores(load_model(folder, device="cpu"), corpora)
    rows = sorted((v, name, test) for test, found in scores.items() for name, v in found.items())
    table = markdown_table(
        ["Measure", "Test set", "Score"], ((n, t, f"{v:.3f}") for v, n, t in rows)
    )
    card = card_template("starter_recipe").render(scores=table)
    (folder / "README.md").write_text(card, encoding="utf-8")
    return table
