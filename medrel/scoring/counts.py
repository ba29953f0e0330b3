"""True positives, false positives and misses, and the scores that follow from them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from medrel.schema import is_ade_or_reason

_RESERVED = ("official_", "relaxed_", "ade_reason_", "attribute_", "type_", "from_text_")
"""How the keys of totals begin, among a run's flat scores."""


def type_key(name: str) -> str:
    """A type's part of a flat key, as in `Drug_f1`. One that reads as a total gets `type_`."""
    return f"type_{name}" if f"{name}_".startswith(_RESERVED) else name


def attribute_key(name: str, value: str | None = None) -> str:
    """An attribute's part of a flat key, as in `attribute_status_f1`, or that of one value."""
    return f"attribute_{quote(name, safe=' ')}" + ("" if value is None else f"/{value}")


@dataclass(frozen=True, slots=True)
class Counts:
    """True positives, false positives and misses.

    A score whose denominator is zero is 0, as in both official scorers.
    """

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
    """Counts for each type of mention or relation, or for each value of an attribute."""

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
            flat |= counts.scores(f"{prefix}{type_key(name)}_")
        return flat

    def to_dict(self) -> dict[str, Any]:
        by_type = {name: counts.to_dict() for name, counts in self.by_type.items()}
        return {"overall": self.overall.to_dict(), "by_type": by_type}


class Scores(dict[str, ScoreTable]):
    """The tables `entities` and `relations`, and `words` under MADE's rules.

    Attributes:
        attributes: For each attribute, a table by value, over the mentions that match.
    """

    def __init__(
        self, tables: Mapping[str, ScoreTable], attributes: Mapping[str, ScoreTable]
    ) -> None:
        super().__init__(tables)
        self.attributes = dict(attributes)

    def attribute_scores(self) -> dict[str, float]:
        """The attributes' scores in one flat mapping, as `Trainer` logs them."""
        flat: dict[str, float] = {}
        for name, table in self.attributes.items():
            for value, counts in [(None, table.overall), *table.by_type.items()]:
                flat |= counts.scores(f"{attribute_key(name, value)}_")
        return flat

    def to_dict(self) -> dict[str, Any]:
        attributes = {name: table.to_dict() for name, table in self.attributes.items()}
        return {name: table.to_dict() for name, table in self.items()} | {"attributes": attributes}
