"""Scoring predictions against gold annotations, by the exact rule or an official scorer's."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from medrel.document import Document
from medrel.scoring import exact, made
from medrel.scoring.counts import Counts, Scores, ScoreTable, attribute_key, type_key
from medrel.scoring.items import Items, items_of
from medrel.scoring.pairing import pair_documents, with_gold
from medrel.scoring.rules import RULES, matchers, score_items

__all__ = [
    "RULES",
    "Counts",
    "ScoreTable",
    "Scores",
    "attribute_key",
    "exact_relation_keys",
    "score_documents",
    "type_key",
    "with_gold",
]

logger = logging.getLogger(__name__)


def score_documents(
    gold: Iterable[Document], predicted: Iterable[Document], rules: str = "exact"
) -> Scores:
    """Score mentions, relations and attributes by one of `RULES`.

    Notes are paired by id. A gold note without predictions counts as misses. Predictions made on
    another text are an error, and so are those for an unknown note: `with_gold` leaves them out.
    """
    unscored: Counter[str] = Counter()

    def pairs() -> Iterator[tuple[Items, Items]]:
        for _, expected, found in pair_documents(gold, predicted):
            if rules == "made":
                unscored.update(made.unscored_types(expected) + made.unscored_types(found))
            yield expected, found

    scores = score_items(pairs(), matchers(rules))
    if unscored:
        listed = ", ".join(f"{name} ({count:,})" for name, count in unscored.most_common())
        logger.warning("MADE's rules do not score these types: %s", listed)
    return scores


def exact_relation_keys(document: Document) -> list[exact.Key]:
    """One key per relation, in order. Relations match by the exact rule when their keys do."""
    return exact.relation_keys(items_of(document))
