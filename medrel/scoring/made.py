"""The rules of MADE 1.0's official scorer, quirks included."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product

from medrel.schema import MADE
from medrel.scoring.counts import ScoreTable
from medrel.scoring.exact import Key
from medrel.scoring.items import Items, Link, Mention

_ENTITY_TYPES = frozenset(MADE.entity_types)
_RELATION_TYPES = frozenset(MADE.relation_names)


def entities(gold: Items, predicted: Items) -> ScoreTable:
    return _match(
        [[(m.type, key) for key in _accepted(m)] for m in _scored_mentions(gold)],
        [(m.type, _key(m)) for m in _scored_mentions(predicted)],
    )


def words(gold: Items, predicted: Items) -> ScoreTable:
    return _match([[key] for key in _word_keys(gold)], _word_keys(predicted))


def relations(gold: Items, predicted: Items) -> ScoreTable:
    return _match(
        [
            [(link.type, pair) for pair in product(*map(_accepted, link.as_listed))]
            for link in _scored_links(gold)
        ],
        [
            (link.type, tuple(map(_key, link.as_listed)))
            for link in _scored_links(predicted)
            if {link.head.type, link.tail.type} <= _ENTITY_TYPES
        ],
    )


def unscored_types(items: Items) -> list[str]:
    """The type of each annotation that these rules pass over."""
    return [m.type for m in items.mentions if m.type not in _ENTITY_TYPES] + [
        link.type for link in items.links if link.type not in _RELATION_TYPES
    ]


def _match(gold: Iterable[Sequence[Key]], predicted: Sequence[Key]) -> ScoreTable:
    # A key that several gold items accept belongs to the last of them.
    owners = {key: (key[0], number) for number, keys in enumerate(gold) for key in keys}
    hits = [owners[key] for key in predicted if key in owners]
    return ScoreTable.tally(
        tp=(name for name, _ in hits),
        fp=(key[0] for key in predicted if key not in owners),
        fn=(name for name, _ in set(owners.values()).difference(hits)),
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


def _word_keys(items: Items) -> list[Key]:
    return [
        (mention.type, (start, end))
        for mention in _scored_mentions(items)
        for start, end in mention.words
        if mention.spans[0][0] <= start and end <= mention.spans[0][1]
    ]
