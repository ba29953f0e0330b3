"""A corpus's labels and their roles: fixed for MADE and n2c2, otherwise inferred."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import chain, count
from typing import Any

from medrel.document import Document

STATUS, ASSERTION = "status", "assertion"
STATUSES = ("active", "stopped", "past", "proposed", "not_taken", "allergy", "other")
ASSERTIONS = ("present", "possible", "absent", "hypothetical", "other_person")

_ROLE_WORDS = {
    "ade": {"ade", "adverse"},
    "reason": {"reason", "indication"},
    "strength": {"strength"},
    "dosage": {"dosage", "dose"},
    "form": {"form"},
    "route": {"route"},
    "frequency": {"frequency"},
    "duration": {"duration"},
}
_DRUG_WORDS = {"drug", "drugname", "medication", "medicine"}


@dataclass(frozen=True)
class RelationType:
    """A kind of link."""

    name: str
    pairs: tuple[tuple[str, str], ...]
    """The (head type, tail type) pairs that it may join."""
    column: str
    """Its name in the medication table."""
    role: str | None = None
    """What it tells of a drug: ade, reason, strength, dosage, form, route, frequency, duration."""


@dataclass(frozen=True)
class AttributeType:
    """Something that a note says of a mention, such as a drug's status."""

    name: str
    entity_types: tuple[str, ...]
    """The types of mention that have it."""
    values: tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    """The labels that a corpus uses or a model gives."""

    name: str
    """made, n2c2 or inferred."""
    entity_types: tuple[str, ...]
    relation_types: tuple[RelationType, ...]
    anchor: str | None
    """The entity type that has a row of the medication table per mention."""
    attributes: tuple[AttributeType, ...] = ()
    drug: str | None = None
    """The entity type that names a drug."""

    @property
    def event_types(self) -> tuple[str, ...]:
        """The entity types that a link can make an adverse event."""
        events = (r for r in self.relation_types if r.role == "ade")
        joined = {name for r in events for pair in r.pairs for name in pair} - {self.drug}
        return tuple(name for name in self.entity_types if name in joined)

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

    def extended(self, other: "Schema") -> "Schema":
        """This schema, followed by the labels that only `other` has. Its own roles stay."""
        relations = {relation.name: relation for relation in self.relation_types}
        for new in other.relation_types:
            if old := relations.get(new.name):
                relations[new.name] = replace(old, pairs=_union(old.pairs, new.pairs))
            else:
                taken = {relation.column for relation in relations.values()}
                columns = chain([new.column], (f"{new.column}_{n}" for n in count(2)))
                column = next(name for name in columns if name not in taken)
                relations[new.name] = replace(new, column=column)
        attributes = {attribute.name: attribute for attribute in self.attributes}
        for added in other.attributes:
            known = attributes.get(added.name, added)
            types = _union(known.entity_types, added.entity_types)
            attributes[added.name] = AttributeType(
                added.name, types, _union(known.values, added.values)
            )
        return Schema(
            self.name,
            _union(self.entity_types, other.entity_types),
            tuple(relations.values()),
            self.anchor or other.anchor,
            tuple(attributes.values()),
            self.drug or other.drug,
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Schema":
        relation_types = tuple(
            RelationType(r["name"], tuple(map(tuple, r["pairs"])), r["column"], r.get("role"))
            for r in stored["relation_types"]
        )
        attributes = tuple(
            AttributeType(a["name"], tuple(a["entity_types"]), tuple(a["values"]))
            for a in stored.get("attributes", ())
        )
        types, anchor, drug = tuple(stored["entity_types"]), stored["anchor"], stored.get("drug")
        schema = cls(stored["name"], types, relation_types, anchor, attributes, drug)
        return schema if "drug" in stored else _with_roles(schema)  # Format 1 stated no roles.

    @classmethod
    def infer(cls, documents: Iterable[Document]) -> "Schema":
        """The types and pairs that occur in `documents`; the commonest tail is the anchor."""
        entity_types: set[str] = set()
        pairs: dict[str, set[tuple[str, str]]] = defaultdict(set)
        tails: Counter[str] = Counter()
        values: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for document in documents:
            for entity in document.entities:
                for name, value in entity.attributes.items():
                    values[name].add((entity.type, value))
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
        attributes = tuple(
            AttributeType(name, *(tuple(sorted(set(side))) for side in zip(*seen, strict=True)))
            for name, seen in sorted(values.items())
        )
        names = tuple(sorted(entity_types))
        return _with_roles(cls("inferred", names, relation_types, anchor, attributes))


def is_ade_or_reason(relation_name: str) -> bool:
    """Whether a relation type belongs to the long-distance group that the paper reports."""
    return _role_of(relation_name) in ("ade", "reason")


def _union(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _with_roles(schema: Schema) -> Schema:
    """State the roles that a schema's names suggest. Nothing else reads meaning into them."""
    relation_types = tuple(replace(r, role=_role_of(r.column)) for r in schema.relation_types)
    drugs = (name for name in schema.entity_types if name.lower() in _DRUG_WORDS)
    has_roles = any(relation.role for relation in relation_types)
    drug = next(drugs, schema.anchor if has_roles else None)
    return replace(schema, relation_types=relation_types, drug=drug)


def _role_of(name: str) -> str | None:
    words = set(re.split(r"[^a-z]+", name.lower()))
    return next((role for role, names in _ROLE_WORDS.items() if names & words), None)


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
        RelationType("do", (("Dose", "Drug"),), "dose", "dosage"),
        RelationType("manner/route", (("Route", "Drug"),), "route", "route"),
        RelationType("fr", (("Frequency", "Drug"),), "frequency", "frequency"),
        RelationType("du", (("Duration", "Drug"),), "duration", "duration"),
        RelationType("reason", (("Indication", "Drug"),), "reason", "reason"),
        RelationType("adverse", (("ADE", "Drug"),), "ade", "ade"),
        RelationType(
            "severity_type",
            (("Severity", "ADE"), ("Severity", "Indication"), ("Severity", "SSLIF")),
            "severity",
        ),
    ),
    anchor="Drug",
    drug="Drug",
)

_N2C2_ATTRIBUTES = ("Strength", "Dosage", "Form", "Route", "Frequency", "Duration", "Reason", "ADE")
N2C2 = Schema(
    name="n2c2",
    entity_types=("Drug", *_N2C2_ATTRIBUTES),
    relation_types=tuple(
        RelationType(f"{name}-Drug", ((name, "Drug"),), name.lower(), name.lower())
        for name in _N2C2_ATTRIBUTES
    ),
    anchor="Drug",
    drug="Drug",
)

CLINICAL = replace(
    N2C2,
    attributes=(
        AttributeType(ASSERTION, ("ADE",), ASSERTIONS),
        AttributeType(STATUS, ("Drug",), STATUSES),
    ),
)
"""The starter model's: n2c2's types, with each drug's status and each event's assertion."""

BUILT_IN = {"made": MADE, "n2c2": N2C2, "clinical": CLINICAL}
"""Files refer to these by name, so they must never change."""
