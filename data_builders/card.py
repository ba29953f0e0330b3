"""A built dataset's card and plots. They hold counts and settings, never notes or paths."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from matplotlib import figure as plots

from data_builders.analysis import tables
from data_builders.corpus import Corpus
from data_builders.statistics import SAMPLE_TITLES, Figure, Statistics, longest_of, share_within
from medrel.display import card_template
from medrel.text.tokens import Indices

_LINES = {"positive": ("#0072B2", "-"), "negative": ("#D55E00", "--"), "edge": ("#009E73", "-.")}


def write_card(
    corpus: Corpus, statistics: Statistics, manifest: Mapping[str, Any], folder: Path
) -> None:
    card = card_template("data_builders").render(
        metadata=yaml.safe_dump(_metadata(manifest["files"]), sort_keys=False),
        corpus=corpus,
        manifest=manifest,
        tables=tables(corpus, statistics),
        figures=list(statistics.lengths),
        versions={name: version(name) for name in ("datasets", "tokenizers", "numpy")},
    )
    (folder / "README.md").write_text(card, encoding="utf-8")
    for figure, samples in statistics.lengths.items():
        _plot(figure, samples).savefig(folder / figure.file)


def _metadata(files: Mapping[str, Mapping[str, list[str]]]) -> dict[str, Any]:
    """What lets stock `load_dataset` find each split."""
    configs: list[dict[str, Any]] = [
        {
            "config_name": config,
            "data_files": [{"split": split, "path": names} for split, names in splits.items()],
        }
        for config, splits in files.items()
        if splits
    ]
    configs[0]["default"] = True
    return {"tags": ["medrel", "clinical-nlp"], "configs": configs}


def _plot(figure: Figure, samples: Mapping[str, Indices]) -> plots.Figure:
    plot = plots.Figure(figsize=(6, 3.6), dpi=120)
    plot.subplots_adjust(left=0.11, right=0.97, bottom=0.14, top=0.9)
    axes = plot.subplots()
    limits = np.arange(longest_of(samples) + 1)
    for name, lengths in samples.items():
        colour, style = _LINES[name]
        shares = share_within(lengths, limits)
        axes.plot(limits, shares, style, color=colour, label=SAMPLE_TITLES[name])
    axes.set(
        title=f"Lengths of {figure.title}",
        xlabel="Length in tokens",
        ylabel="Cumulative share",
        xlim=(0, limits[-1]),
        ylim=(0, 1.02),
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return plot
