"""The clean view of a note that models read and tables quote."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document, Entity, Span
from medrel.text.escapes import (
    Edit,
    backslashed,
    coded_characters,
    colour_codes,
    escaped_rtf,
    hl7_separators,
)
from medrel.text.html import html_references, html_tags
from medrel.text.rtf import rtf_controls

_LINE_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_ODD_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # white space
    r"\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"  # invisible
    r"\u2010\u2011\ufb00-\ufb06]"  # hyphens and ligatures
    r"(?<!\r(?=\n))"
)
_PLAIN = bytes(set(range(32, 127)) - set(b"<&\\_")) + b"\t\n"


@dataclass(frozen=True)
class CleanView:
    """A note in which markup, escapes and control characters are white space, and invisible
    characters are nothing."""

    text: str
    places: NDArray[np.int64] | None = None
    """[characters, 2]: what each character covers in the note. None where nothing has moved."""

    @classmethod
    def of(cls, note: str) -> "CleanView":
        """The view of a note. Where there is nothing to clean, its text is `note` itself."""
        view = cls(note)
        if note.isascii() and not note.encode().translate(None, _PLAIN):
            return view
        for find_edits in _LAYERS:
            view = view._edited(find_edits(view.text))
        if not view.text:  # Mentions need somewhere to lie.
            return cls(" ", np.array([[0, len(note)]]))
        return view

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

    def _edited(self, edits: Iterable[Edit]) -> "CleanView":
        """This view after some edits of its text, which are in order and do not overlap."""
        pieces: list[str] = []
        sizes, position = [], 0
        for start, end, shown in edits:
            pieces += self.text[position:start], shown
            sizes.append((start, end, len(shown)))
            position = end
        if not sizes:
            return self
        text = "".join(pieces) + self.text[position:]
        starts, ends, lengths = np.array(sizes).T
        if ((ends - starts == 1) & (lengths == 1)).all():
            return CleanView(text, self.places)
        # Stretches of kept text alternate with the edits, whose characters each cover all of one.
        firsts = np.insert(np.column_stack([starts, ends]).ravel(), 0, 0)
        lasts = np.append(firsts[1:], len(self.text))
        counts = lasts - firsts
        counts[1::2] = lengths
        stretch = np.repeat(np.arange(len(counts)), counts)
        is_kept = stretch % 2 == 0
        first = firsts[stretch] + is_kept * (
            np.arange(len(text)) - (counts.cumsum() - counts)[stretch]
        )
        last = np.where(is_kept, first + 1, lasts[stretch])
        if self.places is not None:
            first, last = self.places[first, 0], self.places[last - 1, 1]
        # Stored by column, since searching a strided array would copy it for every mention.
        return CleanView(text, np.stack([first, last]).T)


def _odd_characters(note: str) -> Iterator[Edit]:
    for match in _ODD_CHARACTER.finditer(note):
        odd, kind = match[0], unicodedata.category(match[0])
        if odd in _LINE_BREAKS:
            shown = "\n"
        elif kind == "Ll":
            shown = unicodedata.normalize("NFKC", odd)
        else:
            shown = {"Cc": " ", "Zs": " ", "Pd": "-"}.get(kind, "")
        yield *match.span(), shown


_LAYERS = (
    *(coded_characters, hl7_separators, escaped_rtf, rtf_controls, backslashed),
    # Tags are looked for twice, since HTML that went through XML has its own tags escaped.
    *(html_tags, html_references, html_tags, colour_codes, _odd_characters),
)
"""From the outermost wrapping that a note may have to the innermost."""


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
