"""The exact rule: equal types and spans, with repeats counted once."""

from collections.abc import Hashable, Iterable

from medrel.scoring.items import Items, Link, Mention, Word
from medrel.scoring.matching import Item, Matching

Key = tuple[str, Hashable]
"""A type, and whatever else must be equal."""


def entity_keys(items: Items) -> list[Key]:
    return [(mention.type, mention.joined) for mention in items.mentions]


def relation_keys(items: Items) -> list[Key]:
    return [
        (link.type, (link.head.type, link.head.joined, link.tail.type, link.tail.joined))
        for link in items.links
    ]


def entities(gold: Items, predicted: Items) -> Matching[Mention]:
    return _match(*(_distinct(entity_keys(side), side.mentions) for side in (gold, predicted)))


def relations(gold: Items, predicted: Items) -> Matching[Link]:
    return _match(*(_distinct(relation_keys(side), side.links) for side in (gold, predicted)))


def words(gold: Items, predicted: Items) -> Matching[Word]:
    sides = (
        [Word(m.type, w) for m in side.mentions for w in m.words] for side in (gold, predicted)
    )
    return _match(*(_distinct(side, side) for side in sides))


def _distinct(keys: Iterable[Key], items: Iterable[Item]) -> dict[Key, Item]:
    """The first item with each key."""
    first: dict[Key, Item] = {}
    for key, item in zip(keys, items, strict=True):
        first.setdefault(key, item)
    return first


def _match(gold: dict[Key, Item], predicted: dict[Key, Item]) -> Matching[Item]:
    return Matching(
        [(gold[key], item) for key, item in predicted.items() if key in gold],
        [item for key, item in predicted.items() if key not in gold],
        [item for key, item in gold.items() if key not in predicted],
    )
