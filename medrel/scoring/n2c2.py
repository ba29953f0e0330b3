"""The rules of the official scorer of n2c2 2018 Track 2, quirks included."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from medrel.scoring.items import Items, Link, Mention
from medrel.scoring.matching import Item, Matching

Extent = tuple[str, int, int]
"""A mention's type, and its start and end with the gaps included."""
Pair = tuple[Extent, Extent]
Place = TypeVar("Place", Extent, Pair)


class _Extents:
    """Gold extents, indexed so that finding a prediction's matches does not scan them all."""

    def __init__(self, extents: Iterable[Extent], lenient: bool) -> None:
        self._all = set(extents)
        self._lenient = lenient
        # Grouped by size, so that one long mention does not widen every search.
        self._groups: dict[str, dict[int, list[Extent]]] = defaultdict(lambda: defaultdict(list))
        for name, start, end in sorted(self._all):
            self._groups[name][1 << (end - start).bit_length()].append((name, start, end))

    def matching(self, extent: Extent) -> set[Extent]:
        if not self._lenient:
            return self._all & {extent}
        name, start, end = extent
        found: set[Extent] = set()
        for longest, group in self._groups[name].items():
            first = bisect_right(group, (name, start - longest))
            last = bisect_left(group, (name, end))
            found.update(other for other in group[first:last] if other[2] > start)
        return found


def entities(gold: Items, predicted: Items, lenient: bool) -> Matching[Mention]:
    expected, found = ([(m, _extent(m)) for m in side.mentions] for side in (gold, predicted))
    index = _Extents((extent for _, extent in expected), lenient)
    return _match(expected, found, lambda _, extent: index.matching(extent))


def relations(gold: Items, predicted: Items, lenient: bool) -> Matching[Link]:
    expected, found = _pairs(gold), _pairs(predicted)
    index = _Extents((extent for _, pair in expected for extent in pair), lenient)
    partners: dict[tuple[str, Extent], set[Extent]] = defaultdict(set)
    for link, (first, second) in expected:
        partners[link.type, first].add(second)

    def matching(name: str, pair: Pair) -> set[Pair]:
        firsts, seconds = map(index.matching, pair)
        return {(a, b) for a in firsts for b in seconds & partners.get((name, a), set())}

    return _match(expected, found, matching)


def _match(
    gold: Sequence[tuple[Item, Place]],
    predicted: Sequence[tuple[Item, Place]],
    matching: Callable[[str, Place], set[Place]],
) -> Matching[Item]:
    """Match gold items and predictions by place.

    A prediction marks all the gold items that it matches, and is a hit for one of them.
    """
    numbers = {(item.type, place): n for n, (item, place) in reversed(list(enumerate(gold)))}
    marked: dict[str, set[Place]] = defaultdict(set)
    hits: dict[int, Item] = {}
    spurious = []
    for item, place in predicted:
        matches = matching(item.type, place)
        if not matches:
            spurious.append(item)
        elif marked[item.type].isdisjoint(matches):  # otherwise it counts for nothing
            hits[numbers[item.type, place if place in matches else min(matches)]] = item
        marked[item.type] |= matches
    return Matching(
        [(gold[number][0], item) for number, item in hits.items()],
        spurious,
        [item for number, (item, _) in enumerate(gold) if number not in hits],
    )


def _extent(mention: Mention) -> Extent:
    return mention.type, min(mention.spans)[0], max(end for _, end in mention.spans)


def _pairs(items: Items) -> list[tuple[Link, Pair]]:
    listed = ((link, *link.as_listed) for link in items.links)
    return [(link, (_extent(first), _extent(second))) for link, first, second in listed]
