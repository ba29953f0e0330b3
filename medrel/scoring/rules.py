"""The matching rules by name, and the tables that each gives."""

from collections.abc import Callable, Mapping
from functools import partial

from medrel.errors import MedrelError
from medrel.scoring import exact, made, n2c2
from medrel.scoring.counts import ScoreTable
from medrel.scoring.items import Items

Matcher = Callable[[Items, Items], ScoreTable]
"""Scores one note's predictions (second) against its gold annotations (first)."""

RULES: Mapping[str, Mapping[str, Matcher]] = {
    "exact": {"entities": exact.entities, "relations": exact.relations},
    "made": {"entities": made.entities, "words": made.words, "relations": made.relations},
    **{
        name: {
            "entities": partial(n2c2.entities, lenient=lenient),
            "relations": partial(n2c2.relations, lenient=lenient),
        }
        for name, lenient in (("n2c2-strict", False), ("n2c2-lenient", True))
    },
}


def matchers(rules: str) -> Mapping[str, Matcher]:
    if rules not in RULES:
        raise MedrelError(f"unknown rules {rules!r}; choose from {', '.join(RULES)}.")
    return RULES[rules]
