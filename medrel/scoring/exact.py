"""The exact rule: equal types and spans, with repeats counted once."""

from collections.abc import Hashable, Set

from medrel.scoring.counts import ScoreTable
from medrel.scoring.items import Items

Key = tuple[str, Hashable]
"""A type, and whatever else must be equal."""


def entity_keys(items: Items) -> list[Key]:
    return [(mention.type, mention.joined) for mention in items.mentions]


def relation_keys(items: Items) -> list[Key]:
    return [
        (link.type, (link.head.type, link.head.joined, link.tail.type, link.tail.joined))
        for link in items.links
    ]


def word_keys(items: Items) -> list[Key]:
    return [(mention.type, word) for mention in items.mentions for word in mention.words]


def entities(gold: Items, predicted: Items) -> ScoreTable:
    return match(set(entity_keys(gold)), set(entity_keys(predicted)))


def relations(gold: Items, predicted: Items) -> ScoreTable:
    return match(set(relation_keys(gold)), set(relation_keys(predicted)))


def words(gold: Items, predicted: Items) -> ScoreTable:
    return match(set(word_keys(gold)), set(word_keys(predicted)))


def match(gold: Set[Key], predicted: Set[Key]) -> ScoreTable:
    outcomes = (gold & predicted, predicted - gold, gold - predicted)
    return ScoreTable.tally(*([name for name, _ in keys] for keys in outcomes))
