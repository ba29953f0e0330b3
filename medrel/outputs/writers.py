"""The table of output formats, each with its writer.

The command line reads this module for its help, so each writer imports what it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath

if TYPE_CHECKING:
    from medrel.outputs.output import Output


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

    @property
    def needs_schema(self) -> bool:
        """Whether it lays findings out by their labels. Annotation formats only list them."""
        return self.writer is not _write_annotations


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


TABLE_OPTIONS = ("per", "anchor", "kept", "vocabulary")
_STANDARD: dict[str, Any] = {"is_folder": True, "options": ("vocabulary",), "needs_patients": True}

OUTPUT_FORMATS = {
    format.name: format
    for format in (
        OutputFormat("csv", _write_csv, (".csv",), options=TABLE_OPTIONS),
        OutputFormat("parquet", _write_parquet, (".parquet",), options=TABLE_OPTIONS),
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
