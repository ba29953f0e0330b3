"""A table as a CSV file that spreadsheets, pandas and DuckDB all open."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from medrel.files import atomic_file
from medrel.outputs.table_records import Column, Kind, Row, joined

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?", re.ASCII)
# Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
_FORMULA_AFTER_SEMICOLON = re.compile(r";(?=[=+\-@])")


def write_csv(columns: Sequence[Column], rows: Iterable[Row], dest: Path) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel shows `µg` as `Âµg`."""
    spellers = [_speller(column) for column in columns]
    with atomic_file(dest) as file:
        file.write("\ufeff")
        writer = csv.writer(file)
        writer.writerow(as_inert_text(column.name) for column in columns)
        for row in rows:
            cells = zip(spellers, row, strict=True)
            writer.writerow([None if v is None or v == [] else spell(v) for spell, v in cells])


def as_inert_text(cell: str) -> str:
    """`cell`, with an apostrophe wherever a spreadsheet would otherwise see a formula."""
    if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return _FORMULA_AFTER_SEMICOLON.sub(";'", cell) if ";" in cell else cell


_SPELLERS: dict[Kind, Callable[[Any], str]] = {
    "text": as_inert_text,
    # Always with a point, so that a run of whole doses is not read as integers.
    "number": lambda number: repr(float(number)),
    "probability": "{:.4f}".format,
    "flag": lambda flag: "true" if flag else "false",
    "date": str,
    # A spreadsheet would read 8-18 as a date, and 8:18 as a time.
    "spans": lambda spans: " ".join([f"[{start}, {end}]" for start, end in spans]),
}


def _speller(column: Column) -> Callable[[Any], str | None]:
    spell = _SPELLERS[column.kind]

    def spell_list(values: list[Any]) -> str | None:
        parts = ["" if value is None else spell(value) for value in values]
        return joined(parts) if any(parts) else None

    return spell_list if column.is_list else spell
