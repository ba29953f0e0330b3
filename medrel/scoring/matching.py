"""What a rule makes of one note: which predictions match, and what is left on each side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from medrel.scoring.counts import ScoreTable
from medrel.scoring.items import Items, Link, Mention, Word

Item = TypeVar("Item", Mention, Link, Word)


@dataclass(frozen=True)
class Matching(Generic[Item]):
    """One note's true positives, false positives and misses.

    Every score and every row of the error table follows from these three lists.
    """

    hits: Sequence[tuple[Item, Item]]
    """The gold item and the prediction of each true positive."""
    spurious: Sequence[Item]
    missed: Sequence[Item]

    def table(self) -> ScoreTable:
        return ScoreTable.tally(
            (gold.type for gold, _ in self.hits),
            (item.type for item in self.spurious),
            (item.type for item in self.missed),
        )


Matcher = Callable[[Items, Items], Matching]
"""Matches one note's predictions (second) with its gold annotations (first)."""
