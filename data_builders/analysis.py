"""A dataset's statistics as tables, with the paper's beside them for real MADE and n2c2."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from data_builders.corpus import Corpus
from data_builders.statistics import SAMPLE_TITLES, PartCounts, Statistics, longest_of, share_within
from medrel.display import print_table
from medrel.study import published
from medrel.study.published import Lengths, PairCounts
from medrel.text.tokens import Indices

_BARS = " ▁▂▃▄▅▆▇█"
_PLOT_WIDTH = 60


class Table(NamedTuple):
    """A table of a dataset's card, with every cell as text."""

    caption: str
    headings: list[str]
    rows: list[list[str]]


def tables(corpus: Corpus, statistics: Statistics) -> list[Table]:
    real = corpus.name if corpus.name in published.PAIR_COUNTS and not corpus.is_sample else None
    found = [_mention_table(corpus)]
    if corpus.schema.relation_types:
        found += [_count_table(part, counts, real) for part, counts in statistics.counts.items()]
    for figure, samples in statistics.lengths.items():
        paper = published.LENGTHS[real][figure.group] if real else None
        found.append(_length_table(figure.title, samples, paper))
    return found


def print_analysis(corpus: Corpus, statistics: Statistics) -> None:
    for table in tables(corpus, statistics):
        print(table.caption)
        print_table(table.headings, table.rows)
    for figure, samples in statistics.lengths.items():
        longest = longest_of(samples)
        limits = np.linspace(0, longest, _PLOT_WIDTH).astype(np.int64)
        print(f"Share of {figure.title} up to each length, from 0 to {longest} tokens")
        for name, lengths in samples.items():
            heights = (round(share * (len(_BARS) - 1)) for share in share_within(lengths, limits))
            print(f"{SAMPLE_TITLES[name]:<13}{''.join(_BARS[height] for height in heights)}")
        print()


def _mention_table(corpus: Corpus) -> Table:
    """The counts of each entity type and attribute.

    An attribute's values are not listed, since some corpora keep free text in them.
    """
    counts = [
        Counter(
            label
            for note in notes
            for e in note.entities
            for label in (e.type, *(f"{e.type} with {name}" for name in e.attributes))
        )
        for notes in corpus.notes.values()
    ]
    labels = sorted(set().union(*counts))
    sizes = ", ".join(f"{len(notes):,} {split}" for split, notes in corpus.notes.items())
    return Table(
        f"Notes: {sizes}.",
        ["Mentions", *map(str.capitalize, corpus.notes)],
        [[label, *(f"{split[label]:,}" for split in counts)] for label in labels],
    )


def _count_table(part: str, counts: PartCounts, real: str | None) -> Table:
    title = "Training notes, with validation" if part == "train" else "Test notes"
    in_paper = f" (paper: {published.NOTE_COUNTS[real][part]})" if real else ""
    missed = counts.relations - counts.by_type[published.OVERALL].positives
    caption = (
        f"{title}: {counts.notes:,}{in_paper}. Gold relations: {counts.relations:,}, of which "
        f"{missed:,} are too long or outside the schema."
    )
    headings = ["Relation", "Positives", "Possible negatives", "Ratio"]
    rows = [[name, *_count_cells(pair)] for name, pair in counts.by_type.items()]
    if real:
        headings += ["Paper: positives", "negatives", "ratio"]
        rows = [[*row, *_count_cells(published.PAIR_COUNTS[real][part][row[0]])] for row in rows]
    return Table(caption, headings, rows)


def _count_cells(counts: PairCounts) -> list[str]:
    ratio = f"{counts.negatives / counts.positives:.1f}" if counts.positives else "-"
    return [f"{counts.positives:,}", f"{counts.negatives:,}", ratio]


def _length_table(
    title: str, samples: Mapping[str, Indices], paper: Mapping[str, Lengths] | None
) -> Table:
    headings = ["Samples", "Pairs", "Mean", "Std. dev.", "Median", "Max"]
    if paper:
        headings += ["Paper: mean", "std. dev.", "median", "max"]
    rows = []
    for name, found in samples.items():
        ours = Lengths(float(found.mean()), float(found.std()), float(np.median(found)), found[-1])
        beside = _length_cells(paper[name]) if paper else []
        rows.append([SAMPLE_TITLES[name], f"{len(found):,}", *_length_cells(ours), *beside])
    return Table(f"Lengths of {title} in the train split, in tokens.", headings, rows)


def _length_cells(lengths: Lengths) -> list[str]:
    mean, deviation, median, longest = lengths
    return [f"{mean:.1f}", f"{deviation:.1f}", f"{median:g}", str(longest)]
