"""The clean view of a note that models read and tables quote."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class CleanView:
    """A note in which markup, escapes and control characters are white space, and invisible
    characters are nothing."""

    text: str
    places: NDArray[np.int64] | None = None
    """[characters, 2]: what each character covers in the note. None where nothing has moved."""

    @classmethod
    def of(cls, note: str) -> "CleanView":
        return cls(note)

    def in_note(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the clean text lies in the note."""
        if self.places is None:
            return start, end
        return int(self.places[start, 0]), int(self.places[end - 1, 1])

    def in_view(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the note lies in the clean text. It is empty if all of it is hidden."""
        if self.places is None:
            return start, end
        first = int(self.places[:, 1].searchsorted(start, "right"))
        return first, max(first, int(self.places[:, 0].searchsorted(end)))
