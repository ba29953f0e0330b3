"""Which entity types each relation joins: fixed for MADE and n2c2, otherwise inferred."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from medrel.document import Document

_ADE_OR_REASON = {"ade", "adverse", "reason", "indication"}


@dataclass(frozen=True)
class RelationType:
    name: str
    pairs: tuple[tuple[str, str], ...]
    """The (head type, tail type) pairs that it may join."""
    column: str
    """Its name in the medication table."""


@dataclass(frozen=True)
class Schema:
    name: str
    entity_types: tuple[str, ...]
    relation_types: tuple[RelationType, ...]
    anchor: str | None
    """The entity type that has a row of the medication table per mention."""

    @property
    def relation_names(self) -> tuple[str, ...]:
        return tuple(relation.name for relation in self.relation_types)

    @property
    def linkable_types(self) -> tuple[str, ...]:
        """The entity types that take part in some relation."""
        used = {name for r in self.relation_types for pair in r.pairs for name in pair}
        return tuple(name for name in self.entity_types if name in used)

    def allowed(self, head_type: str, tail_type: str) -> tuple[str, ...]:
        """The relation types that may join two entity types."""
        return tuple(r.name for r in self.relation_types if (head_type, tail_type) in r.pairs)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Schema":
        relation_types = tuple(
            RelationType(r["name"], tuple((head, tail) for head, tail in r["pairs"]), r["column"])
            for r in stored["relation_types"]
        )
        return cls(stored["name"], tuple(stored["entity_types"]), relation_types, stored["anchor"])

    @classmethod
    def infer(cls, documents: Iterable[Document]) -> "Schema":
        """The types and pairs that occur in `documents`; the commonest tail is the anchor."""
        entity_types: set[str] = set()
        pairs: dict[str, set[tuple[str, str]]] = defaultdict(set)
        tails: Counter[str] = Counter()
        for document in documents:
            types = {entity.id: entity.type for entity in document.entities}
            entity_types.update(types.values())
            for relation in document.relations:
                pairs[relation.type].add((types[relation.head], types[relation.tail]))
                tails[types[relation.tail]] += 1
        columns = {name: _column_name(name, joined) for name, joined in pairs.items()}
        uses = Counter(columns.values())
        relation_types = tuple(
            RelationType(name, tuple(sorted(pairs[name])), column if uses[column] == 1 else name)
            for name, column in sorted(columns.items())
        )
        anchor = max(sorted(tails), key=tails.__getitem__, default=None)
        return cls("inferred", tuple(sorted(entity_types)), relation_types, anchor)


def is_ade_or_reason(relation_name: str) -> bool:
    """Whether a relation type belongs to the long-distance group that the paper reports."""
    return not _ADE_OR_REASON.isdisjoint(re.split(r"[^a-z]+", relation_name.lower()))


def _column_name(name: str, pairs: Iterable[tuple[str, str]]) -> str:
    for _, tail in sorted(pairs):
        name = name.removesuffix(f"-{tail}") or name
    return name.lower()


MADE = Schema(
    name="made",
    entity_types=(
        *("Drug", "Dose", "Route", "Frequency", "Duration"),
        *("Indication", "ADE", "SSLIF", "Severity"),
    ),
    relation_types=(
        RelationType("do", (("Dose", "Drug"),), "dose"),
        RelationType("manner/route", (("Route", "Drug"),), "route"),
        RelationType("fr", (("Frequency", "Drug"),), "frequency"),
        RelationType("du", (("Duration", "Drug"),), "duration"),
        RelationType("reason", (("Indication", "Drug"),), "reason"),
        RelationType("adverse", (("ADE", "Drug"),), "ade"),
        RelationType(
            "severity_type",
            (("Severity", "ADE"), ("Severity", "Indication"), ("Severity", "SSLIF")),
            "severity",
        ),
    ),
    anchor="Drug",
)

_N2C2_ATTRIBUTES = ("Strength", "Dosage", "Form", "Route", "Frequency", "Duration", "Reason", "ADE")
N2C2 = Schema(
    name="n2c2",
    entity_types=("Drug", *_N2C2_ATTRIBUTES),
    relation_types=tuple(
        RelationType(f"{name}-Drug", ((name, "Drug"),), name.lower()) for name in _N2C2_ATTRIBUTES
    ),
    anchor="Drug",
)
