"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
)

from medrel.errors import MedrelError
from medrel.inputs.columns import Columns, ReadOptions
from medrel.inputs.tables.header import FIRST_LINES, check_is_header, header_row
from medrel.inputs.tables.table import Opener, Row, Table, number_text

logger = logging.getLogger(__name__)

MAX_CELL_CHARACTERS = 32_767
"""Excel cuts longer text without a word."""
_EXACT_BELOW = 10**15


def sheets(opener: Opener, name: str, options: ReadOptions) -> list[Table]:
    """The sheets that have a column of notes; failing that, the first with anything in it."""
    try:
        with opener() as file, CalamineWorkbook.from_filelike(file) as book:
            titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            read = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            filled = [sheet for sheet in read if sheet.height]
    except PasswordError:
        raise MedrelError(f"{name} needs a password. Save it without one.") from None
    except CalamineError:
        raise MedrelError(f"{name} is damaged, not fully copied, or not a workbook.") from None
    if not filled:
        raise MedrelError(f"{name} is empty: it has no header")
    tables = [
        _Sheet(sheet, f"{name}, sheet {sheet.name}" if len(filled) > 1 else name, options)
        for sheet in filled
    ]
    notes: list[Table] = [table for table in tables if table.has_notes]
    for table in tables:
        if notes and not table.has_notes:
            logger.warning("%s has no column of notes, so it is left out", table.name)
    if not notes:
        check_is_header(tables[0].names, options, name)
    return notes or [tables[0]]


class _Sheet(Table):
    def __init__(self, sheet: CalamineSheet, name: str, options: ReadOptions) -> None:
        self._sheet, self.name = sheet, name
        first = [[text.strip() for text in row] for _, row, _ in islice(self._cells(), FIRST_LINES)]
        position = header_row(first, options)
        self.has_notes = position is not None
        self._header = position or next((n for n, row in enumerate(first) if any(row)), 0)
        self.names = first[self._header]

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        wanted = {name: self.names.index(name) for name in columns.read if name in self.names}
        for number, texts, cells in islice(self._cells(), self._header + 1, None):
            stripped = [text.strip() for text in texts]
            if not any(stripped) or stripped == self.names:
                continue
            values = {name: None if texts[n] == "NULL" else texts[n] for name, n in wanted.items()}
            text, problem = wanted[columns.text], None
            if isinstance(cells[text], CellError):
                problem = "has a formula's error for its text. Export it again, as CSV"
            elif len(texts[text].encode("utf-16-le")) == 2 * MAX_CELL_CHARACTERS:
                problem = "fills its cell, so Excel has cut it short. Export it again, as CSV"
            yield Row(f"{self.name}, row {number}", values, problem)

    def _cells(self) -> Generator[tuple[int, list[str], list[Any]], None, None]:
        rows: Iterator[list[Any]] = self._sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, 1):
            yield number, [_text(cell) for cell in cells], cells


def _text(cell: Any) -> str:
    if type(cell) in (float, int):
        return number_text(repr(cell), _EXACT_BELOW)
    return "" if isinstance(cell, CellError) else str(cell)
