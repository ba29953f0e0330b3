"""CSV, TSV and reports with fixed widths. The first fault in their structure stops the reading."""

import csv
import logging
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from medrel.document import MAX_NOTE_CHARACTERS
from medrel.errors import MedrelError
from medrel.inputs.columns import Columns, ReadOptions
from medrel.inputs.notes import is_unicode
from medrel.inputs.tables.damage import Checks
from medrel.inputs.tables.header import (
    FIRST_LINES,
    MAX_LINE_CHARACTERS,
    RULE,
    check_is_header,
    find_header,
    fixed_cells,
)
from medrel.inputs.tables.table import Opener, Row, Table, decoded

logger = logging.getLogger(__name__)

MAX_CELL_CHARACTERS = 10 * MAX_NOTE_CHARACTERS
"""Keeps a quote that is never closed from reading the whole file into memory."""
_NULLS = ("NULL", "\\N")
_TRAILER = re.compile(
    r"\s*(?:\([\d,]+ rows?(?:\(s\))?(?: affected)?\)|[\d,]+ rows? selected\.?|\\\.|\x1a"
    r"|[\d,]+ rows? in set.*|(?:Completion time|Total execution time|Elapsed): [\d:.T+Z -]+)\s*"
)
_POSTGRES_ESCAPE = re.compile(r"\\(?:x([0-7][0-9a-fA-F])|([01][0-7]{2})|(.))", re.DOTALL)
_POSTGRES_LETTERS = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))

_QUOTES = "Text with separators or line breaks must be in quotes"
_UNQUOTED = "If the file does not quote its cells, read it with --dialect unquoted"
_SPARK = 'If it writes quotes as \\", as Spark does, read it with --dialect spark'
_TRUST = "If the file is sound, read it with --dialect csv"


def first_lines(opener: Opener, options: ReadOptions, name: str) -> list[str]:
    with decoded(opener, options, name) as text:
        return list(islice(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), FIRST_LINES))


class DelimitedTable(Table):
    """The rows of a text file whose columns are separated or of fixed width."""

    def __init__(self, opener: Opener, name: str, options: ReadOptions) -> None:
        self._opener, self.name, self._options = opener, name, options
        lines = first_lines(opener, options, name)
        self._header = header = find_header(lines, options)
        # Looking for one kind of line end is faster. Old Macs wrote another.
        self._newline = "\n" if all(line[-1] != "\r" for line in lines[: header.line]) else ""
        self.names = header.names
        self._has_quotes = options.dialect not in ("postgres", "unquoted") and not header.starts
        if not self.names:
            raise MedrelError(f"{name} is empty: it has no header")
        if any("\0" in cell or not is_unicode(cell) for cell in self.names):
            raise MedrelError(f"{name} {options.decoding_advice()}")
        check_is_header(self.names, options, name)
        if header.line > 1:
            logger.warning("%s: skipped what is above the header, line %d", name, header.line)

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        """Every row from the start.

        Each row is held back until the next has parsed, since a fault may have cut it short.
        """
        names, header, dialect = self.names, self._header, self._options.dialect
        wanted = [(name, names.index(name)) for name in columns.read if name in names]
        keys = [names.index(name) for name in (columns.id, columns.person) if name in names]
        checks = None
        if dialect != "csv" and len(names) > 1:
            checks = Checks(header, keys, names.index(columns.text), names[0] == columns.date)
        convert = _unescaped if dialect == "postgres" else None
        held, place = None, f"{self.name}, line "
        for first, lines, cells in self._records():
            if checks and len(lines) > 1 and checks.has_merged_rows(lines, cells):
                problem = 'a quote (") opens a cell that holds other rows'
                raise self._quote_fault(first, lines, problem, _TRUST)
            if checks and (column := checks.unlike_key(lines[0], cells)) is not None:
                raise self._fault(
                    first,
                    f"the value in {names[column]} is unlike those above it, so this may be a "
                    f"later line of a note. {_QUOTES}. {_TRUST}",
                )
            if held:
                yield held
            if header.is_underlined:
                cells = [cell.strip() for cell in cells]
            values: dict[str, str | None] = {}
            for name, position in wanted:  # A comprehension would cost a call for each row.
                cell = cells[position]
                values[name] = None if cell in _NULLS else cell
            if convert:
                values = {name: value and convert(value) for name, value in values.items()}
            held = Row(f"{place}{first}", values)
        if held:
            yield held

    def _records(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Each row's first line number, its lines, and as many cells as the header has."""
        names, header = self.names, self._header
        width, last, is_fixed = len(names), header.line, bool(header.starts)
        # A header that ends in a separator names no further column.
        named = max(position for position, name in enumerate(names, 1) if name)
        window: list[str] = []  # The lines that the parser has been given, from line `start` on.
        start = header.line + 1

        def blocks(text: IO[str]) -> Iterator[list[str]]:
            nonlocal start
            for _ in range(header.line):
                text.readline(MAX_LINE_CHARACTERS)
            while block := text.readlines(1 << 16):
                del window[: last + 1 - start]
                start = last + 1
                window.extend(block)
                yield block

        with decoded(self._opener, self._options, self.name, self._newline) as text:
            reader = self._parser(chain.from_iterable(blocks(text)))
            try:
                for cells in reader:
                    first, last = last + 1, header.line + reader.line_num
                    lines = window[first - start : last + 1 - start]
                    if first == last and self._is_filler(lines[0], cells):
                        continue
                    if is_fixed:
                        cells = self._fixed_cells(first, lines[0])
                    if len(cells) != width or (named < width and "".join(cells[named:]).strip()):
                        raise self._count_fault(first, lines, len(cells), named)
                    if '"' in lines[-1] and self._has_quotes:
                        for cell in cells:
                            if cell and cell[-1] == '"':
                                self._check_closing_quote(first, lines, cell)
                    yield first, lines, cells
            except csv.Error as error:
                if "new-line" in str(error):
                    problem = f"a cell holds a carriage return. {_QUOTES}"
                    raise self._fault(header.line + reader.line_num, problem) from None
                lines = window[last + 1 - start : header.line + reader.line_num + 1 - start]
                problem = 'a quote (") is not closed, or one inside a cell is not doubled'
                raise self._quote_fault(last + 1, lines, problem) from None

    def _parser(self, lines: Iterator[str]) -> Any:
        header, dialect = self._header, self._options.dialect
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        if dialect == "spark":
            lines = _with_doubled_quotes(lines)
        elif dialect == "postgres":
            code = f"\\x{ord(header.separator):02x}"
            escaped = re.compile(rf"(\\\\)|\\{re.escape(header.separator)}")
            lines = (escaped.sub(lambda match: match[1] or code, line) for line in lines)
        return csv.reader(
            lines,
            delimiter=header.separator,
            quoting=csv.QUOTE_MINIMAL if self._has_quotes else csv.QUOTE_NONE,
            skipinitialspace=header.padded,
            strict=True,
        )

    def _is_filler(self, line: str, cells: list[str]) -> bool:
        """A blank row, a query tool's dashes or trailer, or the header again."""
        names, header = self.names, self._header
        if len(cells) == len(names) > 1 and not header.is_underlined:
            start = cells[0].strip('\ufeff" \t')
            if start and start != names[0]:
                return False
        if _TRAILER.fullmatch(line) or (header.is_underlined and RULE.fullmatch(line)):
            return True
        if len(names) == 1:
            return not cells
        cells = fixed_cells(line, header.starts) if header.starts else cells
        stripped = [cell.strip('\ufeff" \t') for cell in cells]
        return not any(stripped) or stripped == names

    def _fixed_cells(self, number: int, line: str) -> list[str]:
        starts = self._header.starts
        if any(line[start - 1 : start].strip() for start in starts[1:]):
            problem = "a cell runs into the next column, so this may be a later line of a note"
            raise self._fault(number, f"{problem}. Export the table as CSV, with quotes")
        return fixed_cells(line, starts)

    def _check_closing_quote(self, first: int, lines: list[str], cell: str) -> None:
        """The parser takes a quote in an unquoted cell for text, which is right for inches."""
        is_odd = cell.count('"') % 2 and not cell[-2:-1].isdigit()
        as_quoted = '"{}"'.format(cell.replace('"', '""'))
        if is_odd and self._options.dialect != "spark" and as_quoted not in "".join(lines):
            raise self._quote_fault(first, lines, 'a quote (") closes a cell that none opened')

    def _count_fault(self, first: int, lines: list[str], count: int, width: int) -> MedrelError:
        problem = f"the row has {count} cell{'s' * (count != 1)} where the header has {width}"
        if self._has_quotes and any('\\"' in line for line in lines):
            return self._quote_fault(first, lines, problem)
        if count < width and not lines[-1].endswith(("\n", "\r")):
            return self._fault(first, f"{problem}, and ends the file, which may be cut short")
        return self._fault(first, f"{problem}. {_QUOTES}")

    def _quote_fault(self, first: int, lines: list[str], problem: str, *more: str) -> MedrelError:
        if len(lines) > 1:
            problem += f" (the row runs on to line {first + len(lines) - 1})"
        is_spark = self._options.dialect != "spark" and any('\\"' in line for line in lines)
        return self._fault(first, ". ".join([problem, _SPARK if is_spark else _UNQUOTED, *more]))

    def _fault(self, line: int, problem: str) -> MedrelError:
        return MedrelError(f"{self.name}, line {line}: {problem}.")


def _with_doubled_quotes(lines: Iterable[str]) -> Iterator[str]:
    """Spark's lines as standard CSV. The parser's own `escapechar` would drop other backslashes."""
    in_quotes = False
    for line in lines:
        if in_quotes or '"' in line:
            line = re.sub(r'\\(["\\])', lambda match: '""' if match[1] == '"' else "\\", line)
            in_quotes ^= line.count('"') % 2 == 1
        yield line


def _unescaped(cell: str) -> str:
    def character(escape: re.Match[str]) -> str:
        hexadecimal, octal, letter = escape.groups()
        if letter:
            return _POSTGRES_LETTERS.get(letter, letter)
        return chr(int(hexadecimal, 16) if hexadecimal else int(octal, 8))

    return _POSTGRES_ESCAPE.sub(character, cell)
