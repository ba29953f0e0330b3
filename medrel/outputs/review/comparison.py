"""A note's predictions merged with the gold mentions and links that they missed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from medrel.document import Document, Entity, Relation
from medrel.scoring import exact
from medrel.scoring.items import items_of

Verdict = Literal["correct", "missed", "spurious"]
VERDICTS: tuple[Verdict, ...] = ("correct", "missed", "spurious")


@dataclass(frozen=True)
class Comparison:
    """A note to show. Without gold it has no verdicts."""

    document: Document
    """The predictions, and what they missed."""
    links: Mapping[Relation, Verdict] = field(default_factory=dict)
    mentions: Mapping[str, Verdict] = field(default_factory=dict)
    """By entity id."""
    corrections: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By entity id, the gold value of each attribute that was predicted otherwise."""

    def counts(self) -> dict[str, Counter[Verdict]]:
        """How many mentions and links have each verdict."""
        return {"Mentions": Counter(self.mentions.values()), "Links": Counter(self.links.values())}

    @property
    def wrong_attributes(self) -> int:
        return sum(map(len, self.corrections.values()))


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
    their_ids = merge(gold, exact.entity_keys(theirs))
    in_ours = set(our_ids.values())
    in_gold = {their_ids[entity.id]: entity for entity in reversed(gold.entities)}

    merged, corrections = [], {}
    mentions: dict[str, Verdict] = {}
    for entity in entities.values():
        if entity.id not in in_ours:
            mentions[entity.id] = "missed"
            entity = replace(entity, score=None, attribute_scores={})
        elif entity.id not in in_gold:
            mentions[entity.id] = "spurious"
        else:
            mentions[entity.id] = "correct"
            right = in_gold[entity.id].attributes.items()
            if wrong := {k: v for k, v in right if entity.attributes.get(k, v) != v}:
                corrections[entity.id] = wrong
        merged.append(entity)

    our_links = dict(zip(exact.relation_keys(ours), predicted.relations, strict=True))
    their_links = dict(zip(exact.relation_keys(theirs), gold.relations, strict=True))
    links: dict[Relation, Verdict] = {}
    for key, link in our_links.items():
        link = replace(link, head=our_ids[link.head], tail=our_ids[link.tail])
        links[link] = "correct" if key in their_links else "spurious"
    for key, link in their_links.items():
        if key not in our_links:
            links[Relation(link.type, their_ids[link.head], their_ids[link.tail])] = "missed"
    document = replace(predicted, entities=tuple(merged), relations=tuple(links))
    return Comparison(document, links, mentions, corrections)
