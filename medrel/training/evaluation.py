"""Scoring a run's notes, and counting what its model could never have found."""

from collections.abc import Sequence
from typing import Any

from medrel.document import Document
from medrel.models.base import NoteModel
from medrel.scoring import Counts, score_documents
from medrel.scoring.metric_inputs import to_metric_row


def score_notes(
    metric: Any, official_rules: str | None, gold: Sequence[Document], predicted: Sequence[Document]
) -> dict[str, float]:
    """An `evaluate` module's scores by the exact rule, and by the corpus's own if it has one."""
    rows = {
        "references": [to_metric_row(document) for document in gold],
        "predictions": [to_metric_row(document) for document in predicted],
    }
    scores: dict[str, float] = metric.compute(**rows)
    if official_rules:
        official = metric.compute(**rows, rules=official_rules)
        scores |= {f"official_{name}": value for name, value in official.items()}
    return scores


def best_possible_counts(model: NoteModel, notes: Sequence[Document]) -> Counts:
    return score_documents(notes, model.best_possible(notes))[model.config.task].overall


def describe_coverage(model: NoteModel, best: Counts) -> str:
    reached = (
        f"the model can reach {best.recall:.1%} of the {best.tp + best.fn:,} gold "
        f"{model.config.task}."
    )
    if not best.fn:
        return reached
    return f"{reached} The other {best.fn:,} are {model.out_of_reach}, and count as misses."
