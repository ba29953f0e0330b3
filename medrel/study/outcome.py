"""What a study measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from medrel.schema import Schema
from medrel.scoring import type_key
from medrel.scoring.significance import Comparison
from medrel.study.published import ADE_AND_REASON, OVERALL

Results = Mapping[str, Any]
"""A run's `all_results.json`."""

SYSTEMS = {
    "random": "Pair, random",
    "edge": "Pair, Edge",
    "svm": "SVM",
    "shared": "Shared",
    "joint": "Joint",
}


@dataclass(frozen=True)
class Spread:
    """A score over several seeds. It prints as the mean and the standard deviation."""

    values: Sequence[float]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    def __str__(self) -> str:
        deviation = f" ± {stdev(self.values):.3f}" if len(self.values) > 1 else ""
        return f"{self.mean:.3f}{deviation}"


@dataclass(frozen=True)
class Outcome:
    """The results of all of a study's runs."""

    schema: Schema
    seeds: Sequence[int]
    length: int | None
    """None where each relation type kept its own default."""
    length_trials: Mapping[int | None, Results]
    runs: Mapping[str, Sequence[Results]]
    """By system, in the order of `seeds`."""
    edge_against_random: Sequence[Comparison]
    sample_notice: str | None

    @property
    def rows(self) -> dict[str, str]:
        """Each row of the paper's tables that the runs scored, and its results' prefix."""
        prefixes = {name: f"predict_{type_key(name)}" for name in self.schema.relation_names}
        prefixes |= {OVERALL: "predict", ADE_AND_REASON: "predict_ade_reason"}
        keys = {key for runs in self.runs.values() for results in runs for key in results}
        return {row: prefix for row, prefix in prefixes.items() if f"{prefix}_f1" in keys}

    def score(self, system: str, row: str, measure: str = "f1", official: bool = False) -> Spread:
        key = f"{self.rows[row]}_{measure}"
        if official:
            key = key.replace("predict_", "predict_official_", 1)
        return Spread([results.get(key, 0.0) for results in self.runs[system]])


def length_name(length: int | None) -> str:
    return "default" if length is None else str(length)
