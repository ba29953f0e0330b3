"""The study's figures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from medrel.study.outcome import SYSTEMS, Outcome, length_name

_STYLES = {
    "random": "o#E69F00",
    "edge": "s#0072B2",
    "svm": "^#555555",
    "shared": "D#009E73",
    "joint": "P#CC79A7",
}


def plot_seeds(outcome: Outcome, path: Path) -> None:
    rows = list(outcome.rows)
    figure = Figure(figsize=(max(6, 1.2 * len(rows)), 4), layout="constrained")
    axes = figure.subplots()
    for shift, system in zip(
        np.linspace(-0.25, 0.25, len(outcome.runs)), outcome.runs, strict=True
    ):
        places = np.repeat(np.arange(len(rows)) + shift, len(outcome.seeds))
        scores = [value for row in rows for value in outcome.score(system, row).values]
        marker, colour = _STYLES[system][0], _STYLES[system][1:]
        axes.scatter(places, scores, marker=marker, color=colour, alpha=0.75, label=SYSTEMS[system])
    axes.set_xticks(range(len(rows)), rows, rotation=20, parse_math=False)
    axes.set(ylabel="Test F1", title="One point per seed")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(outcome.runs))
    figure.savefig(path, dpi=120)


def plot_lengths(outcome: Outcome, path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    names = [length_name(length) for length in outcome.length_trials]
    for key, label, marker in (("eval_f1", "F1", "s"), ("eval_coverage", "Gold short enough", "o")):
        axes.plot(names, [r[key] for r in outcome.length_trials.values()], marker, label=label)
    axes.set(xlabel="Longest pair, in tokens", title="Pair, Edge, on validation notes")
    axes.legend()
    figure.savefig(path, dpi=120)
