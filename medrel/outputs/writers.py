"""Writing annotated notes in any output format."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from medrel import formats
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.formats.jsonl import to_record, write_records
from medrel.inputs.columns import output_names
from medrel.inputs.notes import KeptTypes
from medrel.outputs.medications import MedicationTable, schema_of
from medrel.outputs.review import write_review
from medrel.outputs.spool import Spool
from medrel.outputs.table_files import write_csv, write_parquet
from medrel.schema import Schema

FOLDER_FORMATS = ("brat", "made", "html")
_WITH_KEPT_COLUMNS = ("csv", "parquet", "jsonl", "html")


def check_kept_columns(format: str, kept: KeptTypes) -> None:
    if kept and format not in _WITH_KEPT_COLUMNS:
        raise MedrelError(
            f"{format} has no place for --keep_columns; {', '.join(_WITH_KEPT_COLUMNS)} have"
        )


@dataclass(frozen=True)
class Output:
    format: str
    table: MedicationTable
    kept: KeptTypes = field(default_factory=dict)
    gold: Mapping[str, Document] | None = None

    def write(self, notes: Iterable[Document], dest: Path, name: str | None = None) -> None:
        """`name` is what warnings call a `dest` that is not yet in its final place."""
        match self.format:
            case "csv":
                write_csv(notes, dest, self.table, self.kept)
            case "parquet":
                write_parquet(notes, dest, self.table, self.kept)
            case "html":
                write_review(notes, dest, self.table, list(self.kept), self.gold)
            case "jsonl":
                write_records(self._records(notes), dest)
            case _:
                formats.write_documents(notes, dest, self.format, name)

    def _records(self, notes: Iterable[Document]) -> Iterator[dict[str, Any]]:
        names = output_names(list(self.kept), list(to_record(Document("", ""))))
        for note in notes:
            kept = {new: note.meta[old] for new, old in zip(names, self.kept, strict=True)}
            yield to_record(note) | kept


def write_output(
    documents: Iterable[Document],
    dest: StrPath,
    format: str,
    schema: Schema | None = None,
    gold: Iterable[Document] | None = None,
    anchor: str | None = None,
) -> int:
    """Write a medication table (csv, parquet) or review pages (html), and count the notes.

    Without a schema, one is inferred from the documents and `gold`.
    """
    gold_notes = None if gold is None else {document.id: document for document in gold}
    with Spool(documents) as notes:
        schema = schema or schema_of(chain(notes, (gold_notes or {}).values()))
        output = Output(format, MedicationTable(schema, anchor), gold=gold_notes)
        output.write(notes, Path(dest))
        return len(notes)
