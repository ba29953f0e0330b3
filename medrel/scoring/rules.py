"""The matching rules by name, and the tables that each gives."""

from collections.abc import Iterable, Mapping
from functools import partial

from medrel.errors import MedrelError
from medrel.scoring import exact, made, n2c2
from medrel.scoring.attributes import AttributeTally
from medrel.scoring.counts import Scores, ScoreTable
from medrel.scoring.items import Items
from medrel.scoring.matching import Matcher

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


def score_items(pairs: Iterable[tuple[Items, Items]], matching: Mapping[str, Matcher]) -> Scores:
    """A table per matcher, from each note's gold and predictions. `entities` gives attributes."""
    per_note: dict[str, list[ScoreTable]] = {name: [] for name in matching}
    attributes = AttributeTally()
    for gold, predicted in pairs:
        for name, matcher in matching.items():
            matched = matcher(gold, predicted)
            per_note[name].append(matched.table())
            if name == "entities":
                attributes.add(gold, matched.hits)
    pooled = {name: ScoreTable.pooled(tables) for name, tables in per_note.items()}
    return Scores(pooled, attributes.tables())
