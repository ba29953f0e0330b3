"""`Output`, which turns annotated notes into tables, files and terminal text.

The command line imports this module at start-up, so each method imports what it needs.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.outputs.options import OutputOptions
from medrel.outputs.spool import rereadable
from medrel.outputs.writers import OUTPUT_FORMATS

if TYPE_CHECKING:
    import pyarrow as pa
    from rich.console import Console

    from medrel.formats import Origin
    from medrel.normalization.names import Normalizer
    from medrel.outputs.dates import PatientColumns
    from medrel.outputs.findings import Findings
    from medrel.outputs.medications import MedicationTable
    from medrel.outputs.table_records import Column, MentionRows, Row

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output(OutputOptions):
    """Writes annotated notes as its options say. It can check them before any note is annotated."""

    def check(self) -> None:
        """Refuse options that do not fit. Those that depend on the schema wait for one."""
        self._check_options()
        if self.needs_patients:
            self._check_patient_options()
        if self.schema is not None and "anchor" in self._options:
            _ = self.table
        if self.vocabulary:
            _ = self.normalizer

    def check_notes(self, notes: Iterable[Document]) -> Output:
        """Refuse a missing patient or an unclear date. The result has its `date_order` settled."""
        if not self.needs_patients:
            return self
        return replace(self, date_order=self.patient_columns.settled_order(notes))

    @contextmanager
    def for_notes(
        self, notes: Iterable[Document], origin: Origin | None = None
    ) -> Iterator[tuple[Output, Iterable[Document]]]:
        """Give this output, completed from annotated notes and checked, and the notes for it.

        `origin` is what their file states: the schema and the kept, patient and date columns.
        """
        from medrel.formats import Origin
        from medrel.inputs.columns import person_and_date
        from medrel.outputs.medications import schema_of

        self._check_options()
        origin = origin or Origin()
        with rereadable(notes) as notes:
            kept = dict(origin.kept or {})
            kept |= {name: None for note in notes for name in note.meta if name not in kept}
            person, date = person_and_date(
                list(kept),
                origin.person_column if self.person_column is None else self.person_column,
                origin.date_column if self.date_column is None else self.date_column,
            )
            schema = self.schema or origin.schema
            if self._needs_schema:
                schema = schema_of(chain(notes, (self.gold or {}).values()), schema)
            keeps = "kept" in self._options and self.per == "mention"
            output = replace(self, schema=schema, person_column=person, date_column=date)
            output = replace(output, kept=kept if keeps else None)
            output.check()
            yield output, notes

    def write(self, notes: Iterable[Document], dest: StrPath, name: str | None = None) -> int:
        """Write the notes, and count them. Warnings call `dest` by `name`, if it is to move."""
        self.check()
        if self.format not in OUTPUT_FORMATS:
            raise MedrelError(f"{self.format} output is not written to a file")
        writer = OUTPUT_FORMATS[self.format].writer
        if self.schema is None and self._needs_schema:
            with self.for_notes(notes) as (output, notes):
                return output.write(notes, dest, name)
        if self.needs_patients:
            with rereadable(notes) as notes:
                writer(self, notes, Path(dest), name)
                return len(notes)
        count = 0

        def counting() -> Iterator[Document]:
            nonlocal count
            for note in notes:
                count += 1
                yield note

        writer(self, counting(), Path(dest), name)
        return count

    def print(self, notes: Iterable[Document], console: Console) -> None:
        """Show each note's table as it comes, or each patient's at the end."""
        from medrel.outputs.terminal import print_note, print_patients

        self.check()
        if self.per == "patient":
            print_patients(self.columns(), self.rows(notes), console)
        else:
            for findings in self._with_warning(notes):
                print_note(findings, self.table, list(self.kept or ()), console)

    def columns(self) -> list[Column]:
        """The table's columns. A kept column whose name is taken gets the prefix `source_`."""
        from medrel.formats.origin import meta_keys
        from medrel.outputs import patients
        from medrel.outputs.medications import ID_COLUMN
        from medrel.outputs.table_records import Column

        if self.per == "patient":
            return patients.COLUMNS
        own = self._mention_rows.columns
        kept = meta_keys(self.kept or (), [ID_COLUMN, *(column.name for column in own)])
        return [Column(ID_COLUMN), *map(Column, kept.values()), *own]

    def rows(self, notes: Iterable[Document]) -> Iterator[Row]:
        """The table's rows, with kept values as text."""
        from medrel.outputs.patients import patient_rows
        from medrel.outputs.table_records import leading_cells

        if self.per == "patient":
            with rereadable(notes) as notes:
                columns = self.check_notes(notes).patient_columns
                yield from patient_rows(map(self.findings, notes), columns, self.normalizer)
        else:
            for findings in self._with_warning(notes):
                leading = tuple(leading_cells(findings.note, self.kept or ()))
                yield from (leading + row for row in self._mention_rows.of(findings))

    def arrow_schema(self) -> pa.Schema:
        """The table's Arrow types."""
        from medrel.outputs.arrow import schema_for

        schema = schema_for(self.columns())
        kept = self.kept if self.kept and self.per == "mention" else {}
        for position, kind in enumerate(kept.values(), 1):
            if kind is not None:
                schema = schema.set(position, schema.field(position).with_type(kind))
        return schema

    def arrow_batches(self, notes: Iterable[Document]) -> Iterator[pa.RecordBatch]:
        """The table, a batch of rows at a time."""
        from medrel.outputs.arrow import batches

        self.check()
        return batches(self.columns(), self.rows(notes), self.arrow_schema())

    def finding_schema(self) -> pa.Schema:
        """The Arrow types of `finding_rows`."""
        from medrel.outputs.arrow import schema_for

        return schema_for(self._mention_rows.columns)

    def finding_rows(self, note: Document) -> list[Row]:
        """One note's rows of the medication table, without its id and kept columns."""
        return list(self._mention_rows.of(self.findings(note)))

    def findings(self, note: Document) -> Findings:
        """What a note says of its drugs, under these options."""
        from medrel.outputs.findings import Findings

        assert self.schema is not None
        return Findings(note, self.schema, self.normalizer, self.min_probability)

    @cached_property
    def table(self) -> MedicationTable:
        """The medication table's layout."""
        from medrel.outputs.medications import MedicationTable

        assert self.schema is not None
        return MedicationTable(self.schema, self.anchor)

    @cached_property
    def normalizer(self) -> Normalizer:
        """The look-up of drug names, with the vocabulary."""
        from medrel.normalization.names import Normalizer

        return Normalizer(self.vocabulary)

    @property
    def patient_columns(self) -> PatientColumns:
        """The reader of each note's patient and date."""
        from medrel.outputs.dates import PatientColumns

        self._check_patient_options()
        assert self.person_column and self.date_column
        return PatientColumns(self.person_column, self.date_column, self.date_order)

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields, so that a Spark worker builds its own caches."""
        return {
            name: value for name, value in vars(self).items() if name in self.__dataclass_fields__
        }

    @cached_property
    def _mention_rows(self) -> MentionRows:
        from medrel.outputs.table_records import MentionRows

        return MentionRows(self.table)

    def _with_warning(self, notes: Iterable[Document]) -> Iterator[Findings]:
        """The notes' findings. A type that the schema lacks has no column, which is reported."""
        known, unknown = self.table.own_columns, Counter[str]()
        for findings in map(self.findings, notes):
            unknown.update(e.type for e in findings.note.entities if e.type not in known)
            yield findings
        for name, count in unknown.items():
            logger.warning(
                "mentions of type %s, which the model lacks, have no row of their own: %s. "
                "Write JSONL and convert it to get one for each.",
                *(name, f"{count:,}"),
            )
