"""The medication table as a CSV or Parquet file."""

import csv
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from medrel.document import Document
from medrel.files import atomic_file
from medrel.inputs.notes import KeptTypes
from medrel.outputs.medications import MedicationTable
from medrel.outputs.table_records import (
    arrow_batches,
    arrow_schema,
    finding_fields,
    finding_rows,
    leading_cells,
)

BATCHES_PER_ROW_GROUP = 10
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?", re.ASCII)
# Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
_FORMULA_AFTER_SEMICOLON = re.compile(r";(?=[=+\-@])")


def write_csv(
    notes: Iterable[Document], dest: Path, table: MedicationTable, kept: KeptTypes
) -> None:
    fields = finding_fields(table)
    with atomic_file(dest) as file:
        writer = csv.writer(file)
        writer.writerow(map(as_inert_text, arrow_schema(table, kept).names))
        for note in notes:
            leading = [as_inert_text(cell or "") for cell in leading_cells(note, kept)]
            for findings in finding_rows(table, fields, note):
                writer.writerow(leading + [_spell(v) if v != [] else "" for v in findings])


def write_parquet(
    notes: Iterable[Document], dest: Path, table: MedicationTable, kept: KeptTypes
) -> None:
    schema, batches = arrow_schema(table, kept), arrow_batches(notes, table, kept)
    with atomic_file(dest, binary=True) as file, pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(batches, BATCHES_PER_ROW_GROUP)):
            writer.write_table(pa.Table.from_batches(group))


def as_inert_text(cell: str) -> str:
    """`cell`, with an apostrophe wherever a spreadsheet would otherwise see a formula."""
    if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return _FORMULA_AFTER_SEMICOLON.sub(";'", cell) if ";" in cell else cell


def _spell(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return as_inert_text(value)
        case tuple():  # A spreadsheet would read 8-18 as a date, and 8:18 as a time.
            return " ".join(f"[{start}, {end}]" for start, end in value)
        case list():
            parts = [_spell(item) for item in value]
            return "; ".join(parts) if any(parts) else ""
        case _:
            return f"{value:.4f}"
