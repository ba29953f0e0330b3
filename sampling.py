"""Edge and random negative sampling, as pure functions of labelled pairs and a seed.

Both keep every positive pair and add as many negatives, where the notes have that many. Edge
prefers near misses: a gold pair with one of its two entities swapped for the previous or next
entity of that type.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from medrel.document import Document
from medrel.inference.candidates import (
    MaxLengths,
    find_candidates,
    first_mentions,
    gold_labels,
    joined_by,
    pair_lengths,
)
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices, TokenizedNote

ABSENT = -1


@dataclass(frozen=True)
class LabelledPairs:
    """One note's candidates, ordered by head and then tail, as positions in its entities."""

    document: Document
    heads: Indices
    tails: Indices
    lengths: Indices
    allowed: Flags
    """[pairs, relation types]: the schema permits the type, and the pair is not too long for it."""
    labels: Flags
    """[pairs, relation types]: the gold relations among the allowed ones."""
    negative: Flags
    """Gold in no type. A pair too long for its gold type is neither this nor positive."""

    @property
    def positive(self) -> Flags:
        return np.asarray(self.labels.any(axis=1))

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Flags) -> "LabelledPairs":
        return LabelledPairs(
            self.document,
            self.heads[rows],
            self.tails[rows],
            self.lengths[rows],
            self.allowed[rows],
            self.labels[rows],
            self.negative[rows],
        )


def label_pairs(note: TokenizedNote, schema: Schema, max_lengths: MaxLengths) -> LabelledPairs:
    """Every candidate of a note, with its gold labels."""
    document = note.document
    candidates = find_candidates(note, schema, max_lengths)
    heads, tails = candidates.heads, candidates.tails
    return LabelledPairs(
        document,
        heads,
        tails,
        lengths=pair_lengths(note, heads, tails),
        allowed=candidates.allowed,
        labels=gold_labels(document, candidates, schema) & candidates.allowed,
        negative=~joined_by(document, candidates, [document.relations])[:, 0],
    )


def sample_all(notes: Sequence[LabelledPairs]) -> list[LabelledPairs]:
    """Every positive and every negative. A mention that was annotated twice counts once."""
    return [pairs[_usable(pairs)] for pairs in notes]


def sample_random(notes: Sequence[LabelledPairs], seed: int) -> list[LabelledPairs]:
    """The positives, and as many negatives drawn evenly from all the notes."""
    notes = sample_all(notes)
    return _balance(notes, [pairs.positive for pairs in notes], np.random.default_rng(seed))


def sample_edge(notes: Sequence[LabelledPairs], seed: int) -> list[LabelledPairs]:
    """The positives, each with one of its near misses, or else with a random negative."""
    notes = sample_all(notes)
    generator = np.random.default_rng(seed)
    # The random negatives come last, so that none takes a later positive's only near miss.
    chosen = [pairs.positive | _pick_near_misses(pairs, generator) for pairs in notes]
    return _balance(notes, chosen, generator)


def near_misses(pairs: LabelledPairs) -> Indices:
    """[positives, 4]: the rows of the negatives at each positive's edges, or `ABSENT`."""
    before, after = _neighbours(pairs.document)
    positive = pairs.positive
    head, tail = pairs.heads[positive], pairs.tails[positive]
    heads = np.stack([before[head], after[head], head, head], axis=1)
    tails = np.stack([tail, tail, before[tail], after[tail]], axis=1)
    keys = pairs.heads * len(before) + pairs.tails
    wanted = heads * len(before) + tails
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found = (heads != ABSENT) & (tails != ABSENT) & (keys[rows] == wanted) & pairs.negative[rows]
    return np.where(found, rows, ABSENT)


def _pick_near_misses(pairs: LabelledPairs, generator: np.random.Generator) -> Flags:
    picked = np.zeros(len(pairs), dtype=np.bool_)
    options = near_misses(pairs).tolist()
    for rows, draw in zip(options, generator.random(len(options)).tolist(), strict=True):
        if free := [row for row in rows if row != ABSENT and not picked[row]]:
            picked[free[int(draw * len(free))]] = True
    return picked


def _balance(
    notes: Sequence[LabelledPairs], chosen: Sequence[Flags], generator: np.random.Generator
) -> list[LabelledPairs]:
    """The chosen pairs, with random unpicked negatives added until they equal the positives."""
    if not notes:
        return []
    keep = np.concatenate(chosen)
    negative = np.concatenate([pairs.negative for pairs in notes])
    missing = int(np.count_nonzero(keep & ~negative) - np.count_nonzero(keep & negative))
    unpicked = np.flatnonzero(negative & ~keep)
    keep[generator.choice(unpicked, min(missing, len(unpicked)), replace=False)] = True
    by_note = np.split(keep, np.cumsum([len(pairs) for pairs in notes])[:-1])
    return [pairs[rows] for pairs, rows in zip(notes, by_note, strict=True)]


def _usable(pairs: LabelledPairs) -> Flags:
    first = first_mentions(pairs.document)
    original = (first[pairs.heads] == pairs.heads) & (first[pairs.tails] == pairs.tails)
    return original & (pairs.positive | pairs.negative)


def _neighbours(document: Document) -> tuple[Indices, Indices]:
    """For each entity, the one of its type just before it in the text, and the one just after."""
    entities = document.entities
    before, after = np.full((2, len(entities)), ABSENT, dtype=np.int64)
    in_order = sorted(
        np.unique(first_mentions(document)).tolist(),
        key=lambda at: (entities[at].type, sorted(entities[at].spans)),
    )
    for left, right in pairwise(in_order):
        if entities[left].type == entities[right].type:
            after[left], before[right] = right, left
    return before, after
