"""The clean view of a note that models read and tables quote."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document, Entity, Span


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


def clean_note(note: Document) -> Document:
    """The note as models read it: its clean text, with its mentions moved there."""
    return _in_view(note, CleanView.of(note.text))


def restore_note(result: Document, note: Document) -> Document:
    """A model's `result` for `clean_note(note)`, with the note's own text and offsets.

    Mentions that the model was given get back exactly the spans that they had.
    """
    if result.text is note.text:
        return result
    view = CleanView.of(note.text)
    pairs = zip(_in_view(note, view).entities, note.entities, strict=True)
    given = {(moved.id, moved.spans): entity.spans for moved, entity in pairs}

    def restored(entity: Entity) -> Entity:
        spans = given.get((entity.id, entity.spans))
        return replace(entity, spans=spans or tuple(view.in_note(*span) for span in entity.spans))

    return replace(result, text=note.text, entities=tuple(map(restored, result.entities)))


def _in_view(note: Document, view: CleanView) -> Document:
    if view.text is note.text:
        return note

    def moved(span: Span) -> Span:
        # A mention that is wholly hidden keeps one character, so that its relations stay valid.
        start, end = view.in_view(*span)
        start = min(start, len(view.text) - 1)
        return start, max(end, start + 1)

    entities = (replace(e, spans=tuple(map(moved, e.spans))) for e in note.entities)
    return replace(note, text=view.text, entities=tuple(entities))
