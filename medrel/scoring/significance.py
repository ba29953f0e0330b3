"""Whether one system is really better than another on the same notes, by the exact rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.schema import is_ade_or_reason
from medrel.scoring import exact
from medrel.scoring.counts import Counts
from medrel.scoring.pairing import pair_documents

RESAMPLES = 2000
CONFIDENCE = 0.95

Tallies = NDArray[np.float64]
"""Numbers of items. The last three axes say whether gold, A and B have the item."""


@dataclass(frozen=True)
class McNemar:
    """Over every item in gold or in either system's predictions.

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
    a: Counts
    b: Counts
    interval: tuple[float, float] | None
    """Of `f1_difference`, by resampling notes. One note gives none."""
    mcnemar: McNemar

    @property
    def f1_difference(self) -> float:
        """Positive where B is better."""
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
    notes: int
    overall: Difference
    by_type: dict[str, Difference]
    ade_and_reason: Difference | None
    """None for entities, and where no relation type belongs to the group."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "notes": self.notes,
            "confidence": CONFIDENCE,
            "resamples": RESAMPLES,
            "overall": self.overall.to_dict(),
            "ade_reason": self.ade_and_reason and self.ade_and_reason.to_dict(),
            "by_type": {name: row.to_dict() for name, row in self.by_type.items()},
        }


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
    names, tallies = _tally(notes, a, b, of)
    resampled = _resample(tallies, seed)

    def difference(selected: Sequence[str]) -> Difference:
        columns = [names.index(name) for name in selected]
        total = tallies[:, columns].sum(axis=(0, 1))
        return _difference(total, resampled[:, columns].sum(axis=1) if len(notes) > 1 else None)

    group = [name for name in names if of == "relations" and is_ade_or_reason(name)]
    by_type = {name: difference([name]) for name in names}
    return Comparison(len(notes), difference(names), by_type, difference(group) if group else None)


def _tally(
    gold: list[Document], a: Iterable[Document], b: Iterable[Document], of: str
) -> tuple[list[str], Tallies]:
    """The types, and tallies by note and type."""
    keys_of = exact.relation_keys if of == "relations" else exact.entity_keys
    found_by_a = {note_id: set(keys_of(found)) for note_id, _, found in pair_documents(gold, a)}
    rows = {note_id: row for row, note_id in enumerate(sorted(found_by_a))}
    cells: dict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
    for note_id, expected, found in pair_documents(gold, b):
        sides = (set(keys_of(expected)), found_by_a.pop(note_id), set(keys_of(found)))
        for key in set.union(*sides):
            cells[key[0]][rows[note_id], *(int(key in side) for side in sides)] += 1
    names = sorted(cells)
    tallies = np.zeros((len(rows), len(names), 2, 2, 2))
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
    p_value = float(binomtest(only_a, only_a + only_b).pvalue) if only_a + only_b else 1.0
    both_wrong = int(total[1, 0, 0] + total[0, 1, 1])
    return Difference(
        a, b, interval, McNemar(int(total[1, 1, 1]), only_a, only_b, both_wrong, p_value)
    )
