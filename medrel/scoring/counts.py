"""True positives, false positives and misses, and the scores that follow from them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from medrel.schema import is_ade_or_reason


@dataclass(frozen=True, slots=True)
class Counts:
    """A score whose denominator is zero is 0, as in both official scorers."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp else 0.0

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0

    def scores(self, prefix: str = "") -> dict[str, float]:
        return {prefix + name: getattr(self, name) for name in ("precision", "recall", "f1")}

    def to_dict(self) -> dict[str, float]:
        return {"tp": self.tp, "fp": self.fp, "fn": self.fn, **self.scores()}


@dataclass(frozen=True)
class ScoreTable:
    by_type: Mapping[str, Counts] = field(default_factory=dict)

    @classmethod
    def tally(cls, tp: Iterable[str], fp: Iterable[str], fn: Iterable[str]) -> "ScoreTable":
        """From the type of each true positive, false positive and miss."""
        hits, spurious, misses = Counter(tp), Counter(fp), Counter(fn)
        names = sorted({*hits, *spurious, *misses})
        return cls({name: Counts(hits[name], spurious[name], misses[name]) for name in names})

    @classmethod
    def pooled(cls, tables: Iterable["ScoreTable"]) -> "ScoreTable":
        totals: dict[str, Counts] = {}
        for table in tables:
            for name, counts in table.by_type.items():
                totals[name] = totals.get(name, Counts()) + counts
        return cls(dict(sorted(totals.items())))

    @property
    def overall(self) -> Counts:
        """The micro average: every type's counts, pooled."""
        return sum(self.by_type.values(), Counts())

    @property
    def ade_and_reason(self) -> Counts:
        """The long-distance relation types, pooled."""
        return sum((c for name, c in self.by_type.items() if is_ade_or_reason(name)), Counts())

    def scores(self, prefix: str = "") -> dict[str, float]:
        """Overall and per-type scores in one flat mapping, as `Trainer` logs them."""
        flat = self.overall.scores(prefix)
        for name, counts in self.by_type.items():
            flat |= counts.scores(f"{prefix}{name}_")
        return flat

    def to_dict(self) -> dict[str, Any]:
        by_type = {name: counts.to_dict() for name, counts in self.by_type.items()}
        return {"overall": self.overall.to_dict(), "by_type": by_type}
