"""A dataset's counts and pair lengths, as in the paper's Tables 1, 2 and 5."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from data_builders.pairs import PairSplits
from medrel.schema import is_ade_or_reason
from medrel.study.published import ADE_AND_REASON, OVERALL, THE_REST, PairCounts
from medrel.text.tokens import Flags, Indices
from sampling import LabelledPairs, sample_all

SAMPLE_TITLES = {"positive": "Positive", "negative": "All negative", "edge": "Edge"}
_PARTS = {"train": ("train", "validation"), "test": ("test",)}


class Figure(NamedTuple):
    """A plot of the pair lengths in a `group` of relation types, saved as `file`."""

    group: str
    title: str
    file: str


FIGURES = (
    Figure(ADE_AND_REASON, "ADE and Reason pairs", "lengths_ade_reason.png"),
    Figure(THE_REST, "other pairs", "lengths_rest.png"),
)


@dataclass(frozen=True)
class PartCounts:
    """The numbers of notes, relations and pairs in one part of a corpus."""

    notes: int
    relations: int
    """The distinct gold relations. The positives are those in the schema and not too long."""
    by_type: dict[str, PairCounts]
    """It ends with the overall row, where a pair that fits several types is one negative."""


@dataclass(frozen=True)
class Statistics:
    """The counts and lengths that a dataset's card reports."""

    counts: dict[str, PartCounts]
    """For "train", which includes validation as the paper's does, and "test"."""
    lengths: dict[Figure, dict[str, Indices]]
    """The sorted lengths of the training notes' positive, negative and Edge samples."""


def measure(pairs: PairSplits) -> Statistics:
    names = pairs.corpus.schema.relation_names
    counts = {
        part: _count(notes, names)
        for part, splits in _PARTS.items()
        if (notes := [note for split in splits for note in pairs.candidates(split)])
    }
    everything, edge = pairs["train_all"], pairs["train_edge"]
    lengths = {}
    for figure in FIGURES:
        in_group = [is_ade_or_reason(name) == (figure.group == ADE_AND_REASON) for name in names]
        types = np.array(in_group, dtype=np.bool_)
        samples = {
            "positive": _joined([p.lengths[p.labels[:, types].any(axis=1)] for p in everything]),
            "negative": _negative_lengths(everything, types),
            "edge": _negative_lengths(edge, types),
        }
        if samples := {name: found for name, found in samples.items() if len(found)}:
            lengths[figure] = samples
    return Statistics(counts, lengths)


def share_within(lengths: Indices, limits: Indices) -> Sequence[float]:
    """The cumulative distribution of sorted lengths."""
    return list(np.searchsorted(lengths, limits, side="right") / len(lengths))


def longest_of(samples: Mapping[str, Indices]) -> int:
    return max(int(lengths[-1]) for lengths in samples.values())


def _count(notes: Sequence[LabelledPairs], names: Sequence[str]) -> PartCounts:
    usable = sample_all(notes)
    positives = np.sum([p.labels.sum(axis=0) for p in usable], axis=0).tolist()
    negatives = np.sum([p.allowed[p.negative].sum(axis=0) for p in usable], axis=0).tolist()
    by_type = dict(zip(names, map(PairCounts, positives, negatives), strict=True))
    by_type[OVERALL] = PairCounts(sum(positives), sum(int(p.negative.sum()) for p in usable))
    return PartCounts(len(notes), sum(map(_distinct_relations, notes)), by_type)


def _distinct_relations(pairs: LabelledPairs) -> int:
    mentions = {entity.id: (entity.type, entity.spans) for entity in pairs.document.entities}
    return len({(r.type, mentions[r.head], mentions[r.tail]) for r in pairs.document.relations})


def _negative_lengths(notes: Sequence[LabelledPairs], types: Flags) -> Indices:
    return _joined([p.lengths[p.negative & p.allowed[:, types].any(axis=1)] for p in notes])


def _joined(lengths: Sequence[Indices]) -> Indices:
    return np.sort(np.concatenate(lengths))
