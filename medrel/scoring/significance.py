"""Whether one system is really better than another on the same notes, by the exact rule."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.schema import is_ade_or_reason
from medrel.scoring import exact
from medrel.scoring.attributes import labelled, values_of
from medrel.scoring.counts import Counts
from medrel.scoring.items import Items
from medrel.scoring.pairing import pair_documents

RESAMPLES = 2000
CONFIDENCE = 0.95

Tallies = NDArray[np.float64]
"""Numbers of items. The last three axes say whether gold, A and B have the item."""
Sides = tuple[set[exact.Key], ...]
"""One note's items in gold, in A and in B."""


@dataclass(frozen=True)
class McNemar:
    """McNemar's test, over every item in gold or in either system's predictions.

    A system is right about an item when it predicts a gold one, or leaves out any other.
    """

    both_right: int
    only_a_right: int
    only_b_right: int
    both_wrong: int
    p_value: float
    """Exact and two-sided. It takes items as independent, which those of one note are not."""


@dataclass(frozen=True)
class Difference:
    """How system B differs from system A on one type, or on several pooled."""

    a: Counts
    b: Counts
    interval: tuple[float, float] | None
    """Of `f1_difference`, by resampling notes. One note gives none."""
    mcnemar: McNemar

    @property
    def f1_difference(self) -> float:
        """B's F1 less A's, so positive where B is better."""
        return self.b.f1 - self.a.f1

    @property
    def error_rate_reduction(self) -> float | None:
        return error_rate_reduction(self.a.f1, self.b.f1)

    def to_dict(self) -> dict[str, Any]:
        return {
            "a": self.a.to_dict(),
            "b": self.b.to_dict(),
            "f1_difference": self.f1_difference,
            "error_rate_reduction": self.error_rate_reduction,
            "interval": self.interval and list(self.interval),
            "mcnemar": asdict(self.mcnemar),
        }


@dataclass(frozen=True)
class Comparison:
    """The differences on one set of notes: overall, by type, and for each attribute."""

    notes: int
    overall: Difference
    by_type: dict[str, Difference]
    ade_and_reason: Difference | None
    """None for entities, and where no relation type belongs to the group."""
    attributes: dict[str, "Comparison"] = field(default_factory=dict)
    """For each attribute, by value, over the gold mentions that both systems found."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "notes": self.notes,
            "confidence": CONFIDENCE,
            "resamples": RESAMPLES,
            "ade_reason": self.ade_and_reason and self.ade_and_reason.to_dict(),
            **self._rows(),
            "attributes": {name: one._rows() for name, one in self.attributes.items()},
        }

    def _rows(self) -> dict[str, Any]:
        by_type = {name: row.to_dict() for name, row in self.by_type.items()}
        return {"overall": self.overall.to_dict(), "by_type": by_type}


def error_rate_reduction(baseline_f1: float, f1: float) -> float | None:
    """The share of the baseline's remaining error that is gone; None where it had none."""
    return (f1 - baseline_f1) / (1 - baseline_f1) if baseline_f1 < 1 else None


def compare(
    gold: Iterable[Document],
    a: Iterable[Document],
    b: Iterable[Document],
    seed: int = 0,
    of: Literal["relations", "entities"] = "relations",
) -> Comparison:
    """How B differs from the baseline A. Notes are paired as in `score_documents`."""
    notes = list(gold)
    if not notes:
        raise MedrelError("there are no gold notes to compare on.")
    by_a = {note_id: found for note_id, _, found in pair_documents(notes, a)}
    by_id = {i: (expected, by_a[i], found) for i, expected, found in pair_documents(notes, b)}
    items = [by_id[note_id] for note_id in sorted(by_id)]
    keys_of = exact.relation_keys if of == "relations" else exact.entity_keys
    sides = [tuple(set(keys_of(side)) for side in note) for note in items]
    comparison = _compare(sides, seed, grouped=of == "relations")
    return replace(comparison, attributes=dict(_compare_attributes(items, seed)))


def _compare(notes: Sequence[Sides], seed: int, grouped: bool = False) -> Comparison:
    names, tallies = _tally(notes)
    resampled = _resample(tallies, seed)

    def difference(selected: Sequence[str]) -> Difference:
        columns = [names.index(name) for name in selected]
        total = tallies[:, columns].sum(axis=(0, 1))
        return _difference(total, resampled[:, columns].sum(axis=1) if len(notes) > 1 else None)

    group = [name for name in names if grouped and is_ade_or_reason(name)]
    by_type = {name: difference([name]) for name in names}
    return Comparison(len(notes), difference(names), by_type, difference(group) if group else None)


def _compare_attributes(
    notes: Sequence[tuple[Items, Items, Items]], seed: int
) -> Iterator[tuple[str, Comparison]]:
    scored = {pair for gold, _, _ in notes for pair in labelled(gold)}
    values: dict[str, list[list[tuple[str | None, ...]]]] = {
        name: [[] for _ in notes] for name in sorted({name for name, _ in scored})
    }
    for row, (gold, a, b) in enumerate(notes):
        by_b = dict(exact.entities(gold, b).hits)
        for expected, found in exact.entities(gold, a).hits:
            if expected in by_b:
                for name, stated in values_of(expected, found, by_b[expected]):
                    if (name, expected.type) in scored:
                        values[name][row].append(stated)
    for name, per_note in values.items():
        sides: list[Sides] = [
            tuple(
                {(v, n) for n, m in enumerate(note) if (v := m[side]) is not None}
                for side in range(3)
            )
            for note in per_note
        ]
        comparison = _compare(sides, seed)
        # A wrong value is a false positive and a miss, which the test must not take as two errors.
        right = Counter((a == gold, b == gold) for note in per_note for gold, a, b in note)
        test = _mcnemar(
            right[True, True], right[True, False], right[False, True], right[False, False]
        )
        yield name, replace(comparison, overall=replace(comparison.overall, mcnemar=test))


def _tally(notes: Sequence[Sides]) -> tuple[list[str], Tallies]:
    """The types, and tallies by note and type."""
    cells: dict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
    for row, sides in enumerate(notes):
        for key in set.union(*sides):
            cells[key[0]][row, *(int(key in side) for side in sides)] += 1
    names = sorted(cells)
    tallies = np.zeros((len(notes), len(names), 2, 2, 2))
    for column, name in enumerate(names):
        for (row, *cell), count in cells[name].items():
            tallies[row, column, *cell] = count
    return names, tallies


def _resample(tallies: Tallies, seed: int) -> Tallies:
    """Totals over notes drawn with replacement. Both systems get the same notes."""
    generator = np.random.default_rng(seed)
    size = len(tallies)
    draws = (generator.integers(size, size=size) for _ in range(RESAMPLES))
    return np.stack([np.tensordot(np.bincount(d, minlength=size), tallies, 1) for d in draws])


def _outcomes(tallies: Tallies, system: int) -> tuple[Tallies, Tallies, Tallies]:
    """True positives, false positives and misses of A (0) or B (1)."""
    alone = tallies.sum(axis=-1 - system)
    return alone[..., 1, 1], alone[..., 0, 1], alone[..., 1, 0]


def _f1(tp: Tallies, fp: Tallies, fn: Tallies) -> Tallies:
    return 2 * tp / np.maximum(2 * tp + fp + fn, 1)


def _difference(total: Tallies, resampled: Tallies | None) -> Difference:
    a, b = (Counts(*map(int, _outcomes(total, system))) for system in (0, 1))
    interval = None
    if resampled is not None:
        gains = _f1(*_outcomes(resampled, 1)) - _f1(*_outcomes(resampled, 0))
        low, high = np.quantile(gains, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        interval = (float(low), float(high))
    only_a = int(total[1, 1, 0] + total[0, 0, 1])
    only_b = int(total[1, 0, 1] + total[0, 1, 0])
    both_wrong = int(total[1, 0, 0] + total[0, 1, 1])
    return Difference(a, b, interval, _mcnemar(int(total[1, 1, 1]), only_a, only_b, both_wrong))


def _mcnemar(both_right: int, only_a: int, only_b: int, both_wrong: int) -> McNemar:
    """The p-value is twice the chance that a fair coin gives so few heads, or fewer."""
    tosses = only_a + only_b
    shared = math.lgamma(tosses + 1) - tosses * math.log(2)  # logarithms, so that none overflows
    tail = math.fsum(
        math.exp(shared - math.lgamma(heads + 1) - math.lgamma(tosses - heads + 1))
        for heads in range(min(only_a, only_b) + 1)
    )
    p_value = 2 * tail if abs(only_a - only_b) > 1 else 1.0
    return McNemar(both_right, only_a, only_b, both_wrong, p_value)
