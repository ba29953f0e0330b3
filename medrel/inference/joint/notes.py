"""A note as the joint network's inputs: tokens, their features, and the passages to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from medrel.document import Document, Entity, Span
from medrel.text.clean import CleanView
from medrel.text.sections import headings
from medrel.text.tokens import Flags, Indices, split_at_digits
from medrel.text.windows import Breaks
from medrel.text.words import inside_words

FEATURES = 7
_LINE, _PARAGRAPH, _CAPITAL, _CAPITALS, _JOINED, _SPACED, _AFTER_GAP = range(FEATURES)
HEADING_TOKENS = 10
_TO_SENTENCE_EDGE = 24
"""How far a passage grows to begin and end with a sentence or a line."""
_SHORTEST_GAP = 12


@dataclass(frozen=True)
class PreparedNote:
    """A note's clean view as tokens."""

    document: Document
    view: CleanView
    ids: Indices
    offsets: Indices
    """[tokens, 2]: the characters of the clean view that each token covers."""
    features: Flags
    """[tokens, FEATURES]: the layout and capitals that tokenizers lose."""
    inside_word: Flags
    """[tokens]: it goes on with a word or a number, so no mention starts with it."""
    breaks: Breaks
    headings: Indices
    """[sections, HEADING_TOKENS]: token ids, padded with -1. The first section has no heading."""
    sections: Indices
    """[tokens]: each token's row of `headings`."""

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, document: Document, tokenizer: Tokenizer) -> "PreparedNote":
        view = CleanView.of(document.text)
        text = view.text
        tokens = split_at_digits(text, tokenizer)
        offsets, features = _layout(text, tokens.offsets)
        starts = np.ascontiguousarray(offsets[:, 0])
        spans = np.searchsorted(starts, np.array([(0, 0), *headings(text)]))
        places = spans[:, :1] + np.arange(HEADING_TOKENS)
        names = np.append(tokens.ids, -1)[np.where(places < spans[:, 1:], places, -1)]
        sections = np.searchsorted(spans[1:, 0], np.arange(len(starts)), "right")
        inside = inside_words(text)[starts]
        breaks = Breaks.of(text, starts)
        return cls(document, view, tokens.ids, offsets, features, inside, breaks, names, sections)

    def token_spans(self, entities: Sequence[Entity]) -> Indices:
        """[entities, 2]: the tokens that each covers, and at least one."""
        spans = np.array([self.view.in_view(e.start, e.end) for e in entities]).reshape(-1, 2)
        firsts = np.searchsorted(self.offsets[:, 1], spans[:, 0], "right").clip(max=len(self) - 1)
        lasts = np.searchsorted(self.offsets[:, 0], spans[:, 1])
        return np.column_stack([firsts, np.maximum(lasts, firsts + 1)])

    def character_span(self, first: int, last: int) -> Span:
        """Where the tokens from `first` up to `last` lie in the note itself."""
        start, end = int(self.offsets[first, 0]), int(self.offsets[last - 1, 1])
        return self.view.in_note(start, max(end, start + 1))

    def around(self, spans: Indices, context: Sequence[int]) -> Flags:
        """[tokens]: the passages around some [spans, 2] of tokens."""
        edges = self._edges
        starts = (spans[:, 0] - context[0]).clip(min=0)
        ends = (spans[:, 1] + context[1]).clip(max=len(self))
        sentence_starts = edges[np.searchsorted(edges, starts, "right") - 1]
        starts = np.maximum(sentence_starts, starts - _TO_SENTENCE_EDGE)
        ends = np.minimum(edges[np.searchsorted(edges, ends)], ends + _TO_SENTENCE_EDGE)
        size = len(self) + 1
        depth = np.bincount(starts, minlength=size) - np.bincount(ends, minlength=size)
        covered: Flags = depth.cumsum()[:-1] > 0
        return covered

    @cached_property
    def _edges(self) -> Indices:
        return np.union1d(self.breaks.sentences, self.breaks.lines)


@dataclass(frozen=True)
class Reading:
    """The tokens of a note that the encoder reads, laid end to end and cut into windows."""

    note: PreparedNote
    positions: Indices
    """Each token's place in the note."""
    features: Flags
    windows: list[tuple[int, int]]

    def __len__(self) -> int:
        return len(self.positions)

    @classmethod
    def of(cls, note: PreparedNote, wanted: Flags, window: Callable[[], int]) -> "Reading":
        """Read the `wanted` tokens, the rest of their words, and any short gap between them."""
        words = np.cumsum(~note.inside_word)
        positions = np.flatnonzero(np.isin(words, words[wanted]))
        short_gaps = np.flatnonzero(((steps := np.diff(positions)) > 1) & (steps <= _SHORTEST_GAP))
        filling = [np.arange(positions[at] + 1, positions[at + 1]) for at in short_gaps]
        positions = np.sort(np.concatenate([positions, *filling]))
        features = note.features[positions]
        features[:, _AFTER_GAP] = np.diff(positions, prepend=-1) > 1
        breaks = Breaks(
            *(np.searchsorted(positions, b) for b in (note.breaks.sentences, note.breaks.lines))
        )
        return cls(note, positions, features, list(breaks.windows(0, len(positions), window)))

    @property
    def after_gap(self) -> Flags:
        return self.features[:, _AFTER_GAP]

    def inputs(self, first: int, last: int) -> dict[str, np.ndarray]:
        """The encoder's inputs for some of these tokens."""
        positions = self.positions[first:last]
        rows, sections = np.unique(self.note.sections[positions], return_inverse=True)
        return {
            "ids": self.note.ids[positions],
            "features": self.features[first:last],
            "headings": self.note.headings[rows],
            "sections": sections,
        }


def _layout(text: str, offsets: Indices) -> tuple[Indices, Flags]:
    """The tokens' offsets without any leading space, and their features."""
    characters = np.frombuffer(f"{text}  ".encode("utf-32-le"), dtype="<U1")
    starts, ends = offsets.T
    starts = starts + ((characters[starts] == " ") & (ends - starts > 1))
    before = np.append(0, ends)[:-1]
    line_ends = (characters == "\n") | ((characters == "\r") & (np.roll(characters, -1) != "\n"))
    lines = np.append(0, line_ends.cumsum())
    features = np.zeros((len(starts), FEATURES), dtype=np.bool_)
    features[:, _LINE] = lines[starts] > lines[before]
    features[:, _PARAGRAPH] = lines[starts] > lines[before] + 1
    features[:1, _LINE] = True
    features[:, _CAPITAL] = np.strings.isupper(characters[starts])
    features[:, _CAPITALS] = np.strings.isupper(characters[ends - 1]) & (ends - starts > 1)
    features[1:, _JOINED] = (starts == before)[1:]
    last_space = characters[starts - 1]
    wide = (last_space == " ") & ((characters[starts - 2] == " ") | features[:, _LINE])
    features[1:, _SPACED] = (wide | (last_space == "\t"))[1:]
    return np.column_stack([starts, ends]), features
