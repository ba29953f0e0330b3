"""A release's drug concepts, and the paths from each to its ingredients."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

INGREDIENT = "IN"

# By RxNorm's term types. A link of the right kind is followed whichever way its row is written.
_STEPS = {
    "brand": {("BN", "IN"), ("SBD", "SCD"), ("SBDC", "SCDC"), ("SBDF", "SCDF")},
    "form": {("PIN", "IN")},
    "part": {("MIN", "IN")},
    "ingredient": {("SCDC", "IN"), ("SCDF", "IN")},
    "component": {("SCD", "SCDC")},
    "pack": {(pack, product) for pack in ("GPCK", "BPCK") for product in ("SCD", "SBD")},
}
TYPES = {kind for steps in _STEPS.values() for step in steps for kind in step}


class Concept(NamedTuple):
    """An ingredient, brand, salt, combination, product or pack."""

    type: str
    """RxNorm's term type."""
    name: str
    rxcui: str = ""
    concept_id: int = 0
    """OMOP's, if it is a standard concept."""


@dataclass
class Concepts:
    """Concepts by the release's own ids, with their other names and their links."""

    by_id: dict[str, Concept] = field(default_factory=dict)
    synonyms: list[tuple[str, str]] = field(default_factory=list)
    """(id, name)"""
    toward_ingredients: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def link(self, kind: str, one: str, other: str) -> None:
        """Keep a link if it is a step toward an ingredient."""
        if one in self.by_id and other in self.by_id:
            types = self.by_id[one].type, self.by_id[other].type
            if types in _STEPS[kind]:
                self.toward_ingredients[one].add(other)
            elif types[::-1] in _STEPS[kind]:
                self.toward_ingredients[other].add(one)

    def ingredients_of(self, concept: str) -> frozenset[Concept]:
        """All of a concept's ingredients, or none if the path to any of them is broken."""
        if self.by_id[concept].type == INGREDIENT:
            return frozenset([self.by_id[concept]])
        parts = [self.ingredients_of(part) for part in self.toward_ingredients.get(concept, ())]
        return frozenset().union(*parts) if all(parts) else frozenset()

    def names(self) -> Iterator[tuple[str, str]]:
        """Every (id, name)."""
        yield from ((id_, concept.name) for id_, concept in self.by_id.items())
        yield from ((id_, name) for id_, name in self.synonyms if id_ in self.by_id)
