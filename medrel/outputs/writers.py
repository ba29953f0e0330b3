"""The output formats, and `Output`, which writes annotated notes in any of them.

The command line reads this module for its help, so each writer imports what it needs.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.outputs.spool import rereadable
from medrel.schema import Schema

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

PER = ("mention", "patient")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class OutputFormat:
    """A value of `--to`."""

    name: str
    writer: Callable[[Output, Iterable[Document], Path, str | None], None]
    """Takes the output, the notes, the destination and what messages call it."""
    suffixes: tuple[str, ...] = ()
    """The endings of a destination that choose this format."""
    is_folder: bool = False
    main_file: str | None = None
    """The file in the folder that a person opens."""
    options: tuple[str, ...] = ()
    """Which of per, anchor, kept, vocabulary and gold it takes."""
    needs_patients: bool = False
    """Whether every note must have a patient and a date."""


@dataclass(frozen=True)
class Output:
    """A format with its options. It can check them before any note is annotated."""

    format: str
    """A key of `OUTPUT_FORMATS`, or `terminal` for `print`, or `arrow` for `arrow_batches`."""
    schema: Schema | None = None
    """The labels of the notes. Without it, `write` infers one."""
    _: KW_ONLY
    per: str = "mention"
    """What a table has a row for: mention or patient."""
    anchor: str | None = None
    """The entity type that has a row per mention, in place of the schema's."""
    kept: Mapping[str, pa.DataType | None] | None = None
    """The keys of `meta` to carry through, with their types in Parquet. None is text."""
    person_column: str | None = None
    """The key of `meta` that names a note's patient."""
    date_column: str | None = None
    """The key of `meta` that dates a note."""
    date_order: str | None = None
    """How to read 03/04/2026: dmy or mdy. Without it, the column's other dates must settle that."""
    vocabulary: Sequence[StrPath] = ()
    """RxNorm or Athena downloads, and CSV files of local names."""
    min_probability: float = 0.0
    """Mentions and links below this are left out."""
    gold: Mapping[str, Document] | None = None
    """Notes by id, against which the review page marks errors."""

    @property
    def needs_patients(self) -> bool:
        """Whether every note must have a patient and a date."""
        known = OUTPUT_FORMATS.get(self.format)
        return self.per == "patient" or (known is not None and known.needs_patients)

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

    @property
    def _needs_schema(self) -> bool:
        known = OUTPUT_FORMATS.get(self.format)
        return known is None or known.writer is not _write_annotations

    @property
    def _options(self) -> tuple[str, ...]:
        if self.format in ("terminal", "arrow"):
            return _TABLE
        if self.format not in OUTPUT_FORMATS:
            choices = ", ".join(OUTPUT_FORMATS)
            raise MedrelError(f"unknown format {self.format!r}; choose from {choices}.")
        return OUTPUT_FORMATS[self.format].options

    def _check_options(self) -> None:
        if self.per not in PER:
            raise MedrelError(f"--per is {' or '.join(PER)}, not {self.per!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise MedrelError(
                f"--date_order is {' or '.join(DATE_ORDERS)}, not {self.date_order!r}"
            )
        if not 0 <= self.min_probability <= 1:
            raise MedrelError(f"--min_probability is from 0 to 1, not {self.min_probability}")
        given = {
            "gold": self.gold is not None,
            "per": self.per != "mention",
            "anchor": self.anchor is not None,
            "kept": bool({*(self.kept or ())} - {self.person_column, self.date_column}),
            "vocabulary": bool(self.vocabulary),
        }
        for option, is_given in given.items():
            if is_given and option not in self._options:
                *others, last = (f.name for f in OUTPUT_FORMATS.values() if option in f.options)
                fitting = f"{', '.join(others)} or {last}" if others else last
                raise MedrelError(
                    f"{self.format} output has no place for {_FLAGS[option]}; use --to {fitting}."
                )
            if option in ("anchor", "kept") and is_given and self.per == "patient":
                raise MedrelError(f"the table of --per patient has no place for {_FLAGS[option]}.")

    def _check_patient_options(self) -> None:
        asked = "--per patient" if self.per == "patient" else f"--to {self.format}"
        for column, what, flag in (
            (self.person_column, "patient", "--person_column"),
            (self.date_column, "date", "--date_column"),
        ):
            if not column:
                raise MedrelError(
                    f"{asked} needs each note's {what}, and the source has no column with a usual "
                    f"name for it. Name it with {flag}, in a table or JSONL file that has one."
                )
        if self.schema is not None and self.schema.drug is None:
            types = ", ".join(self.schema.entity_types) or "none"
            raise MedrelError(f"{asked} needs drugs, and no entity type names one: {types}.")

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


def _write_csv(output: Output, notes: Iterable[Document], dest: Path, _: str | None) -> None:
    from medrel.outputs.table_files import write_csv

    write_csv(output.columns(), output.rows(notes), dest)


def _write_parquet(output: Output, notes: Iterable[Document], dest: Path, _: str | None) -> None:
    from medrel.outputs.arrow import write_parquet

    write_parquet(output.arrow_schema(), output.arrow_batches(notes), dest)


def _write_html(output: Output, notes: Iterable[Document], dest: Path, _: str | None) -> None:
    from medrel.outputs.review import write_review

    notes, kept = _confident(output, notes), [*(output.kept or ())]
    write_review(notes, dest, output.table, output.normalizer, kept, output.gold)


def _write_omop(output: Output, notes: Iterable[Document], dest: Path, _: str | None) -> None:
    from medrel.outputs.omop import write_omop

    write_omop(notes, dest, output.findings, output.check_notes(notes).patient_columns)


def _write_fhir(output: Output, notes: Iterable[Document], dest: Path, _: str | None) -> None:
    from medrel.outputs.fhir import write_fhir

    assert output.schema is not None
    table = replace(output, anchor=output.schema.drug).table
    events = [name for name, column in table.own_columns.items() if column in table.event_columns]
    patients = output.check_notes(notes).patient_columns
    write_fhir(map(output.findings, notes), dest, patients, events)


def _write_annotations(
    output: Output, notes: Iterable[Document], dest: Path, name: str | None
) -> None:
    from medrel.formats import Origin, write_documents

    kept = {column: kind or "string" for column, kind in (output.kept or {}).items()}
    origin = Origin(output.schema, kept or None, output.person_column, output.date_column)
    if output.kept is not None:
        notes = (replace(n, meta={k: v for k, v in n.meta.items() if k in kept}) for n in notes)
    write_documents(_confident(output, notes), dest, output.format, name, origin)


def _confident(output: Output, notes: Iterable[Document]) -> Iterable[Document]:
    if not output.min_probability:
        return notes
    from medrel.outputs.findings import confident

    return (confident(note, output.min_probability) for note in notes)


_FLAGS = {
    "gold": "--gold",
    "per": "--per patient",
    "anchor": "--anchor",
    "kept": "--keep_columns",
    "vocabulary": "--vocabulary",
}
_TABLE = ("per", "anchor", "kept", "vocabulary")
_STANDARD: dict[str, Any] = {"is_folder": True, "options": ("vocabulary",), "needs_patients": True}

OUTPUT_FORMATS = {
    format.name: format
    for format in (
        OutputFormat("csv", _write_csv, (".csv",), options=_TABLE),
        OutputFormat("parquet", _write_parquet, (".parquet",), options=_TABLE),
        OutputFormat("jsonl", _write_annotations, (".jsonl",), options=("kept",)),
        OutputFormat(
            "html",
            _write_html,
            (".html",),
            True,
            "index.html",
            ("anchor", "kept", "vocabulary", "gold"),
        ),
        OutputFormat("brat", _write_annotations, is_folder=True),
        OutputFormat("bioc", _write_annotations, (".xml", ".json"), options=("kept",)),
        OutputFormat("made", _write_annotations, is_folder=True),
        OutputFormat("label-studio", _write_annotations, is_folder=True, options=("kept",)),
        OutputFormat("omop", _write_omop, **_STANDARD),
        OutputFormat("fhir", _write_fhir, **_STANDARD),
    )
}


def format_of(dest: StrPath, to: str | None = None) -> str:
    """The format `to`, or else the one that `dest`'s extension names."""
    by_suffix = {suffix: f.name for f in OUTPUT_FORMATS.values() for suffix in f.suffixes}
    if (format := to or by_suffix.get(Path(dest).suffix.lower())) is None:
        raise MedrelError(f"give --to, or an output that ends in {', '.join(by_suffix)}.")
    return format
