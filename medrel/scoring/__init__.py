"""Scoring predictions against gold annotations, by the exact rule or an official scorer's."""

import logging
from collections import Counter
from collections.abc import Iterable

from medrel.document import Document
from medrel.scoring import exact, made
from medrel.scoring.counts import Counts, ScoreTable
from medrel.scoring.items import items_of
from medrel.scoring.pairing import pair_documents
from medrel.scoring.rules import RULES, matchers

__all__ = ["RULES", "Counts", "ScoreTable", "exact_relation_keys", "score_documents"]

logger = logging.getLogger(__name__)


def score_documents(
    gold: Iterable[Document], predicted: Iterable[Document], rules: str = "exact"
) -> dict[str, ScoreTable]:
    """Tables for `entities` and `relations`, and for `words` under MADE's rules.

    Notes are paired by id. A gold note without predictions counts as misses. Predictions for an
    unknown note, or made on another text, are an error.
    """
    matching = matchers(rules)
    per_note: dict[str, list[ScoreTable]] = {name: [] for name in matching}
    unscored: Counter[str] = Counter()
    for _, expected, found in pair_documents(gold, predicted):
        for name, matcher in matching.items():
            per_note[name].append(matcher(expected, found))
        if rules == "made":
            unscored.update(made.unscored_types(expected) + made.unscored_types(found))
    if unscored:
        listed = ", ".join(f"{name} ({count:,})" for name, count in unscored.most_common())
        logger.warning("MADE's rules do not score these types: %s", listed)
    return {name: ScoreTable.pooled(tables) for name, tables in per_note.items()}


def exact_relation_keys(document: Document) -> list[exact.Key]:
    """One key per relation, in order. Relations match by the exact rule when their keys do."""
    return exact.relation_keys(items_of(document))
