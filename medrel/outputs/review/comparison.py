"""A note's predictions merged with the gold relations that they missed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from medrel.document import Document, Entity, Relation
from medrel.scoring import exact
from medrel.scoring.items import items_of

Status = Literal["correct", "spurious", "missed"]


@dataclass(frozen=True)
class Comparison:
    document: Document
    statuses: Mapping[Relation, Status] = field(default_factory=dict)
    gold_only: frozenset[str] = frozenset()
    """The ids of mentions that only the gold note has."""

    def count(self, status: Status) -> int:
        return sum(found == status for found in self.statuses.values())


def compare(predicted: Document, gold: Document) -> Comparison:
    """Match by the exact rule, as `medrel score` does. Repeats count once."""
    ours, theirs = items_of(predicted), items_of(gold)
    entities: dict[exact.Key, Entity] = {}

    def merge(document: Document, keys: list[exact.Key]) -> dict[str, str]:
        """Add a document's new mentions, and map its ids to the merged ones."""
        return {
            entity.id: entities.setdefault(key, replace(entity, id=str(len(entities)))).id
            for entity, key in zip(document.entities, keys, strict=True)
        }

    our_ids = merge(predicted, exact.entity_keys(ours))
    found = len(entities)
    their_ids = merge(gold, exact.entity_keys(theirs))
    our_links = dict(zip(exact.relation_keys(ours), predicted.relations, strict=True))
    their_links = dict(zip(exact.relation_keys(theirs), gold.relations, strict=True))

    statuses: dict[Relation, Status] = {}
    for key, link in our_links.items():
        merged = replace(link, head=our_ids[link.head], tail=our_ids[link.tail])
        statuses[merged] = "correct" if key in their_links else "spurious"
    for key, link in their_links.items():
        if key not in our_links:
            statuses[Relation(link.type, their_ids[link.head], their_ids[link.tail])] = "missed"
    linked = {name for link in statuses for name in (link.head, link.tail)}
    mentions = list(entities.values())
    missed = [replace(entity, score=None) for entity in mentions[found:] if entity.id in linked]
    return Comparison(
        replace(predicted, entities=(*mentions[:found], *missed), relations=tuple(statuses)),
        statuses,
        frozenset(entity.id for entity in missed),
    )
