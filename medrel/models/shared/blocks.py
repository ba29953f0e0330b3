"""Cutting a note's candidates into blocks, and a block's text into windows.

A block holds every pair of some neighbouring heads. The text that they span is encoded in
windows, whose vectors are laid end to end again, so a pair may cross any number of windows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from medrel.inference.candidates import Candidates, concatenated_ranges, gap_features, pair_extents
from medrel.models.encoder import Sequences
from medrel.models.shared.tagged_note import TaggedNote
from medrel.text.tokens import Indices

_CONTEXT = 24
_MARGIN = 6
_MOST_PAIRS = 32_768


@dataclass(frozen=True)
class Block:
    """Some of a note's candidates, and the tagged text that they need."""

    note: TaggedNote
    candidates: Candidates
    rows: Indices
    """Where its candidates stand among the note's."""

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def stretches(self) -> Indices:
        """[stretches, 2]: the text to encode. It covers each pair and the nearby part of its
        first and last sentence, and nothing else."""
        starts, ends = pair_extents(self.note, self.candidates.heads, self.candidates.tails)
        sentences = self.note.breaks.sentences
        starts = np.maximum(
            sentences[np.searchsorted(sentences, starts, "right") - 1], starts - _CONTEXT
        )
        ends = np.minimum(sentences[np.searchsorted(sentences, ends)], ends + _CONTEXT)
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        apart = starts[1:] > ends[:-1]
        return np.column_stack([starts[np.append(True, apart)], ends[np.append(apart, True)]])

    @cached_property
    def positions(self) -> Indices:
        starts, ends = self.stretches.T
        return concatenated_ranges(starts, ends - starts)

    def window_lengths(self, size: Callable[[], int]) -> Indices:
        return np.array(
            [
                last - first
                for start, end in self.stretches.tolist()
                for first, last in self.note.breaks.windows(start, end, size)
            ]
        )


def blocks_of(note: TaggedNote, candidates: Candidates, size: int) -> Iterator[Block]:
    """Divide the candidates into blocks, each with heads within about `size` positions."""
    if not len(candidates):
        return
    order = np.argsort(note.starts[candidates.heads], kind="stable")
    starts = note.starts[candidates.heads[order]]
    extent = starts[-1] - starts[0] + 1
    by_place = (starts - starts[0]) * max(1, round(extent / size)) // extent
    by_count = np.arange(len(order)) // _MOST_PAIRS
    cuts = np.flatnonzero(np.diff(by_place) | np.diff(by_count)) + 1
    for rows in np.split(order, cuts):
        yield Block(note, candidates[rows], rows)


def collate_blocks(blocks: Sequence[Block], window_size: Callable[[], int]) -> dict[str, Tensor]:
    """One flat batch: `spans` and their wider `margins` index its tokens; `pairs` index those."""
    sequences, spans, margins, pairs, repeats, gaps = [], [], [], [], [], []
    first_token = first_entity = first_pair = 0
    for block in blocks:
        note, positions = block.note, block.positions
        heads, tails = block.candidates.heads, block.candidates.tails
        entities, pair_entities = np.unique(np.column_stack([heads, tails]), return_inverse=True)
        lengths = block.window_lengths(window_size)
        sequences.append(Sequences(note.ids[positions], note.features[positions], lengths))
        extents = np.column_stack([note.starts[entities], note.ends[entities]])
        spans.append(first_token + np.searchsorted(positions, extents))
        widened = spans[-1] + np.array([-_MARGIN, _MARGIN])
        margins.append(widened.clip(first_token, first_token + len(positions)))
        pairs.append(first_entity + pair_entities)
        spelled = note.names[heads] * len(note.names) + note.names[tails]
        repeats.append(first_pair + np.unique(spelled, return_inverse=True)[1])
        first_pair += len(heads)
        gaps.append(gap_features(note, note.types, note.breaks, heads, tails))
        first_token += len(positions)
        first_entity += len(entities)
    columns = {"spans": spans, "margins": margins, "pairs": pairs, "repeats": repeats, "gaps": gaps}
    return {
        **Sequences.join(sequences).tensors(),
        **{name: torch.from_numpy(np.concatenate(parts)) for name, parts in columns.items()},
    }
