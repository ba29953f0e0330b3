"""Where a note's sentences and lines end, and how to cut it into windows there."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from medrel.text.tokens import Indices

_SENTENCE_END = re.compile(r"[.!?](?=\s+[^\sa-z]|[ \t]*\r?\n)|\n[ \t\r]*\n")
_LINE_END = re.compile(r"\n|\r(?!\n)")


@dataclass(frozen=True)
class Breaks:
    """The tokens that start a sentence or a line. Both lists hold the note's two ends."""

    sentences: Indices
    lines: Indices

    @classmethod
    def of(cls, text: str, token_starts: Indices) -> "Breaks":
        def tokens_after(pattern: re.Pattern[str]) -> Indices:
            ends = [match.end() for match in pattern.finditer(text)]
            return np.union1d(np.searchsorted(token_starts, ends), [0, len(token_starts)])

        return cls(tokens_after(_SENTENCE_END), tokens_after(_LINE_END))

    def windows(self, start: int, end: int, size: Callable[[], int]) -> Iterator[tuple[int, int]]:
        """Cover the tokens from `start` to `end` once. `size` gives each window's limit."""
        while start < end:
            cut = self._window_end(start, end, size())
            yield start, cut
            start = cut

    def _window_end(self, start: int, end: int, size: int) -> int:
        """Where a window from `start` should stop: at a sentence's end, or else at a line's."""
        if end - start <= size:
            return end
        for breaks in (self.sentences, self.lines):
            cut = int(breaks[np.searchsorted(breaks, start + size, side="right") - 1])
            if cut - start > size // 4:
                return cut
        return start + size
