"""What flows through an extraction: notes with their kept columns, and notes that failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from medrel.document import Document

if TYPE_CHECKING:
    import pyarrow as pa

NO_ENTITIES = "has no entities to link. Add an entity model (--entity_model) to find them."
MAX_SHOWN_ID = 64

KeptTypes = Mapping[str, "pa.DataType"]
"""The columns carried through from an export, with the types that Parquet output gives them."""


@dataclass(frozen=True, slots=True)
class BadNote:
    """A note that could not be read or annotated."""

    id: str | None
    """None when the note has none, or one that may be a piece of its text."""
    message: str
    """Says which note, and why. It holds no note text."""


Item = Document | BadNote


@dataclass(frozen=True)
class Source:
    """An open source of notes."""

    items: Iterator[Item]
    kept: KeptTypes = field(default_factory=dict)
    count: Callable[[], int | None] = lambda: None
    """How many items there are. It may read the whole source, so call it before `items`."""
    is_text_folder: bool = False
    person_column: str | None = None
    """The key of each note's `meta` that names its patient."""
    date_column: str | None = None
    """The key of each note's `meta` that holds its date."""
    described: str | None = None
    """A line that says which columns are read. None for a source without columns."""


def bad_row(note_id: str | None, place: str, problem: str) -> BadNote:
    """Report a row, with its id only if that is short and has no white space."""
    if note_id and len(note_id) <= MAX_SHOWN_ID and note_id.split() == [note_id]:
        return BadNote(note_id, f"{place}: note {note_id} {problem}")
    return BadNote(None, f"{place}: the row {problem}")


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes escaped, safe for a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def is_unicode(text: str) -> bool:
    """False when `text` holds lone surrogates, which is how undecodable bytes are read."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
