"""Scoring attributes, such as a drug's status, over the mentions that match.

An attribute is scored for the types of mention that have it somewhere in gold, so that a corpus
without statuses does not count a model's as wrong.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from medrel.scoring.counts import Counts, ScoreTable
from medrel.scoring.items import Items, Mention


def labelled(gold: Items) -> set[tuple[str, str]]:
    """The (attribute, mention type) pairs that a gold note has."""
    return {(name, mention.type) for mention in gold.mentions for name, _ in mention.attributes}


def values_of(*mentions: Mention) -> Iterator[tuple[str, tuple[str | None, ...]]]:
    """Each attribute that any of the mentions has, with its value in each of them."""
    sides = [dict(mention.attributes) for mention in mentions]
    for name in sorted({name for side in sides for name in side}):
        yield name, tuple(side.get(name) for side in sides)


class AttributeTally:
    """Counts gold and predicted values, note by note."""

    def __init__(self) -> None:
        self._scored: set[tuple[str, str]] = set()
        self._seen: Counter[tuple[str, str, tuple[str | None, ...]]] = Counter()

    def add(self, gold: Items, hits: Iterable[tuple[Mention, Mention]]) -> None:
        self._scored |= labelled(gold)
        for pair in hits:
            self._seen.update((name, pair[0].type, values) for name, values in values_of(*pair))

    def tables(self) -> dict[str, ScoreTable]:
        """By attribute. A wrong value is a false positive, and a miss of the gold value."""
        parts: dict[str, list[ScoreTable]] = {name: [] for name, _ in sorted(self._scored)}
        for (name, mention_type, (gold, predicted)), count in self._seen.items():
            if (name, mention_type) in self._scored:
                wrong = {predicted: Counts(fp=count), gold: Counts(fn=count)}
                counts = {gold: Counts(tp=count)} if gold == predicted else wrong
                parts[name].append(ScoreTable({v: c for v, c in counts.items() if v is not None}))
        return {name: ScoreTable.pooled(tables) for name, tables in parts.items()}
