"""The rules of MADE 1.0's official scorer, quirks included."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product

from medrel.schema import MADE
from medrel.scoring.items import Items, Link, Mention, Word
from medrel.scoring.matching import Item, Matching

_ENTITY_TYPES = frozenset(MADE.entity_types)
_RELATION_TYPES = frozenset(MADE.relation_names)


def entities(gold: Items, predicted: Items) -> Matching[Mention]:
    return _match(
        [(m, _accepted(m)) for m in _scored_mentions(gold)],
        [(m, _key(m)) for m in _scored_mentions(predicted)],
    )


def words(gold: Items, predicted: Items) -> Matching[Word]:
    return _match([(w, [w]) for w in _words(gold)], [(w, w) for w in _words(predicted)])


def relations(gold: Items, predicted: Items) -> Matching[Link]:
    return _match(
        [
            (link, [(link.type, pair) for pair in product(*map(_accepted, link.as_listed))])
            for link in _scored_links(gold)
        ],
        [
            (link, (link.type, tuple(map(_key, link.as_listed))))
            for link in _scored_links(predicted)
            if {link.head.type, link.tail.type} <= _ENTITY_TYPES
        ],
    )


def unscored_types(items: Items) -> list[str]:
    """The type of each annotation that these rules pass over."""
    return [m.type for m in items.mentions if m.type not in _ENTITY_TYPES] + [
        link.type for link in items.links if link.type not in _RELATION_TYPES
    ]


def _match(
    gold: Sequence[tuple[Item, Iterable[Hashable]]], predicted: Sequence[tuple[Item, Hashable]]
) -> Matching[Item]:
    """Match gold items and predictions by key.

    Each gold item comes with the keys that it accepts, and each prediction with its own.
    """
    # A key that several gold items accept belongs to the last of them.
    owners = {key: number for number, (_, keys) in enumerate(gold) for key in keys}
    unmatched = set(owners.values()).difference(owners.get(key) for _, key in predicted)
    return Matching(
        [(gold[owners[key]][0], item) for item, key in predicted if key in owners],
        [item for item, key in predicted if key not in owners],
        [gold[number][0] for number in sorted(unmatched)],
    )


def _scored_mentions(items: Items) -> list[Mention]:
    return [mention for mention in items.mentions if mention.type in _ENTITY_TYPES]


def _scored_links(items: Items) -> list[Link]:
    return [link for link in items.links if link.type in _RELATION_TYPES]


def _key(mention: Mention, slack: int = 0) -> Hashable:
    start, end = mention.spans[0]
    return mention.type, start, end + slack


def _accepted(mention: Mention) -> list[Hashable]:
    return [_key(mention, slack) for slack in (-1, 0, 1)]


def _words(items: Items) -> list[Word]:
    return [
        Word(mention.type, (start, end))
        for mention in _scored_mentions(items)
        for start, end in mention.words
        if mention.spans[0][0] <= start and end <= mention.spans[0][1]
    ]
