"""The rules of the official scorer of n2c2 2018 Track 2, quirks included."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from medrel.scoring.counts import ScoreTable
from medrel.scoring.items import Items, Mention

Extent = tuple[str, int, int]
"""A mention's type, and its start and end with the gaps included."""
Pair = tuple[Extent, Extent]
Item = TypeVar("Item", bound=Hashable)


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


def entities(gold: Items, predicted: Items, lenient: bool) -> ScoreTable:
    expected, found = ([(m.type, _extent(m)) for m in side.mentions] for side in (gold, predicted))
    index = _Extents((extent for _, extent in expected), lenient)
    return _match(expected, found, lambda _, extent: index.matching(extent))


def relations(gold: Items, predicted: Items, lenient: bool) -> ScoreTable:
    expected, found = _pairs(gold), _pairs(predicted)
    index = _Extents((extent for _, pair in expected for extent in pair), lenient)
    partners: dict[tuple[str, Extent], set[Extent]] = defaultdict(set)
    for name, (first, second) in expected:
        partners[name, first].add(second)

    def matching(name: str, pair: Pair) -> set[Pair]:
        firsts, seconds = map(index.matching, pair)
        return {(a, b) for a in firsts for b in seconds & partners.get((name, a), set())}

    return _match(expected, found, matching)


def _match(
    gold: Sequence[tuple[str, Item]],
    predicted: Sequence[tuple[str, Item]],
    matching: Callable[[str, Item], set[Item]],
) -> ScoreTable:
    marked: dict[str, set[Item]] = defaultdict(set)
    hits, spurious = [], []
    for name, item in predicted:
        matches = matching(name, item)
        if not matches:
            spurious.append(name)
        elif marked[name].isdisjoint(matches):  # otherwise it counts for nothing
            hits.append(name)
        marked[name] |= matches
    misses = Counter(name for name, _ in gold) - Counter(hits)
    return ScoreTable.tally(hits, spurious, misses.elements())


def _extent(mention: Mention) -> Extent:
    return mention.type, mention.joined[0][0], mention.joined[-1][1]


def _pairs(items: Items) -> list[tuple[str, Pair]]:
    listed = ((link.type, *link.as_listed) for link in items.links)
    return [(name, (_extent(first), _extent(second))) for name, first, second in listed]
