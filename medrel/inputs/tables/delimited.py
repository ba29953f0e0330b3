"""CSV and TSV, with whichever separator the header uses."""

import csv
import io
import logging
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pyarrow as pa

from medrel.errors import MedrelError
from medrel.inputs.columns import ReadOptions, choose_columns
from medrel.inputs.notes import KeptTypes, is_unicode
from medrel.inputs.tables.reader import Row

logger = logging.getLogger(__name__)

SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 20
MAX_HEADER_CHARACTERS = 100_000
_PLAUSIBLE_ID = re.compile(r"(?=\D*\d)[\w.:/-]{1,64}")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    padded: bool
    """A space follows each separator."""
    names: list[str]

    @property
    def is_plainly_names(self) -> bool:
        """Whether this is the first line, and could not be prose."""
        several = len(self.names) > 1 and not self.padded
        return self.line == 1 and several and all(name.isidentifier() for name in self.names)


@contextmanager
def decoded(file: IO[bytes], options: ReadOptions, name: str) -> Iterator[IO[str]]:
    """`file` from its start. Undecodable bytes become surrogates, so they spoil only their row."""
    file.seek(0)
    text = io.TextIOWrapper(file, options.encoding, errors="surrogateescape", newline="")
    try:
        yield text
    except UnicodeError:
        raise MedrelError(f"{name} {options.decoding_advice()}") from None
    finally:
        if not file.closed:
            text.detach()


def read_header(file: IO[bytes], options: ReadOptions, name: str) -> Header:
    """The first line that names the text column, below any titles; failing that, the first."""
    with decoded(file, options, name) as text:
        lines = [text.readline(MAX_HEADER_CHARACTERS) for _ in range(MAX_TITLE_LINES)]
    first, widest = None, 0
    for number, line in enumerate(lines, 1):
        header = max(
            (_split(number, line.lstrip("\ufeff"), separator) for separator in SEPARATORS),
            key=lambda header: (options.finds_text(header.names), len(header.names)),
        )
        width = sum(1 for cell in header.names if cell)
        # A line no wider than one above it is a row of data, whatever its cells say.
        if width > widest and options.finds_text(header.names):
            return header
        if width and not line.lstrip("\ufeff").startswith(("#", "sep=")):
            first, widest = first or header, max(widest, width)
    return first or Header(1, ",", False, [])


def _split(number: int, line: str, separator: str) -> Header:
    padded = separator in line and line.count(f"{separator} ") == line.count(separator)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=padded), [])
    return Header(number, separator, padded, [cell.strip() for cell in cells])


class DelimitedExport:
    def __init__(self, file: IO[bytes], name: str, options: ReadOptions) -> None:
        self._file, self._name, self._options = file, name, options
        self._header = read_header(file, options, name)
        names = self._header.names
        if not names:
            raise MedrelError(f"{name} is empty: it has no header")
        if any("\0" in cell or not is_unicode(cell) for cell in names):
            raise MedrelError(f"{name} {options.decoding_advice()}")
        self.columns = choose_columns(names, options, name)
        self.kept_types: KeptTypes = dict.fromkeys(self.columns.kept, pa.string())
        if self._header.line > 1:
            logger.warning("%s: skipped what is above the header, line %d", name, self._header.line)

    def rows(self) -> Generator[Row, None, None]:
        # Past this limit the reader would resume in the middle of a note.
        csv.field_size_limit(2**31 - 1)
        header = self._header
        with decoded(self._file, self._options, self._name) as text:
            reader = csv.reader(
                islice(text, header.line, None),
                delimiter=header.separator,
                skipinitialspace=header.padded,
                strict=True,
            )
            while True:
                first = header.line + reader.line_num + 1
                try:
                    cells: list[str] | None = next(reader)
                except StopIteration:
                    return
                except csv.Error:
                    cells = None
                last = header.line + reader.line_num
                place = f"line {first}" if first == last else f"lines {first}-{last}"
                if cells is None:
                    yield Row(place, problem='has a quote (") that is not closed or not doubled')
                elif not self._is_filler(cells):
                    yield self._row(place, cells)

    def _is_filler(self, cells: list[str]) -> bool:
        """A blank row, or the header again where exports were joined."""
        names = self._header.names
        if len(names) == 1:
            return not cells
        stripped = [cell.lstrip("\ufeff").strip() for cell in cells]
        return not any(stripped) or stripped == names

    def _row(self, place: str, cells: list[str]) -> Row:
        names, columns = self._header.names, self.columns
        by_name = dict(zip(names, cells, strict=False))
        # A header that ends in a separator names no further column.
        width = max(position for position, name in enumerate(names, 1) if name)
        if len(cells) >= width and not any(cell.strip() for cell in cells[width:]):
            return Row(place, by_name)
        # This may be a token of an unquoted note, with its words where the id should be.
        has_id = columns.id is not None and _PLAUSIBLE_ID.fullmatch(by_name.get(columns.id, ""))
        if has_id and len(cells) < width and columns.text in by_name:
            return Row(place, by_name)  # Spreadsheets leave out a row's last empty cells.
        return Row(
            place,
            by_name if has_id else {},
            f"has {len(cells)} cells where the header has {width}. "
            "Text with separators or line breaks must be in quotes",
        )
