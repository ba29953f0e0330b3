"""The rows of any export, as notes."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats.jsonl import from_record
from medrel.inputs.columns import Columns, ReadOptions
from medrel.inputs.notes import BadNote, Item, KeptTypes, Source, is_unicode

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Where it is in its file, such as `line 7`."""
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)
    problem: str | None = None
    annotations: Mapping[str, Any] | None = None
    """A record whose entities are to be linked."""


class Export(Protocol):
    columns: Columns
    kept_types: KeptTypes

    def rows(self) -> Iterator[Row]:
        """Every row, from the start of the file."""


def export_source(export: Export, name: str, options: ReadOptions) -> Source:
    if export.columns.id is None:
        logger.warning("%s has no id column (--id_column), so notes are numbered from 1", name)

    def items() -> Iterator[Item]:
        for number, row in enumerate(export.rows(), 1):
            yield _to_note(row, number, export.columns, name, options)

    return Source(items(), export.kept_types, lambda: sum(1 for _ in export.rows()))


def _to_note(row: Row, number: int, columns: Columns, name: str, options: ReadOptions) -> Item:
    typed_id = number if columns.id is None else row.cells.get(columns.id)
    note_id = str(typed_id) if type(typed_id) in (str, int) and str(typed_id).strip() else None
    text = row.cells.get(columns.text)
    text = "" if text is None else text
    kept = {column: row.cells.get(column) for column in columns.kept}

    def bad(problem: str) -> BadNote:
        subject = "the row" if note_id is None else f"note {note_id}"
        return BadNote(note_id, f"{name}, {row.place}: {subject} {problem}")

    if row.problem:
        return bad(row.problem)
    if note_id is None:
        return bad(f"has no id in column {columns.id!r}")
    if not isinstance(text, str):
        return bad(f"has a value of type {type(text).__name__}, not text, in {columns.text!r}")
    if not all(is_unicode(v) for v in (note_id, text, *kept.values()) if isinstance(v, str)):
        return bad(options.decoding_advice())
    if row.annotations is None:
        return Document(note_id, text, meta=kept)
    try:
        return replace(from_record({**row.annotations, "id": note_id, "text": text}), meta=kept)
    except MedrelError as error:
        return bad(f"has faulty annotations: {error}")
