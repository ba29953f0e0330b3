"""Finding a table's header below its titles, and telling a table from a note."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from medrel.errors import MedrelError
from medrel.inputs.columns import (
    CLEAR_IDS,
    CLEAR_TEXT,
    USUAL_PERSONS,
    ReadOptions,
    has_key,
    is_name,
    present,
)

SEPARATORS = ",\t;|~^\x01"
FIRST_LINES = 40
"""How many lines are searched for the header."""
MAX_LINE_CHARACTERS = 100_000
_SEARCHED_CHARACTERS = 5000
RULE = re.compile(r"[ |+]*-[-+ \t,;|~^]*-[ |+]*\s*")
"""The dashes that sqlcmd, psql and SQL*Plus put under a header."""
_CODE = r"[A-Za-z_-]{0,8}\d"
BARE_ROW = re.compile(
    rf"(?:{_CODE}\w{{4,}}|{_CODE}\w*[\t|,~^\x01]{_CODE}[\w:/ -]{{0,24}}(?<![a-z]{{2}}))"
    r"[\t|,~^\x01](?!\d{3} )\S.* .+ "
)
"""A row as bcp and COPY write it with no header: a long id, or two codes, and then words."""
_BETWEEN = r"\s*+(?:(?:<[^<>]*+>|[^\w\s:=<.])\s*+)++"
_IN_NOTES = ("medication", "medicine", "med", "drug", "dose", "allergen", "allergy", "reaction")
"""Columns of the lists that notes hold."""
_MARKED_HEADER = re.compile(
    rf"\b[a-z]\w*_id(?:{_BETWEEN}[a-z_]++)*?{_BETWEEN}(?:{'|'.join(CLEAR_TEXT)})\b", re.IGNORECASE
)
"""An export's column names in any other wrapping, such as HTML or SQL."""
_PROSE = re.compile(r"[a-z]{2}[.!?](?:\s|$)|\d ?(?:mg|mcg|units?)\b")


@dataclass(frozen=True)
class Header:
    """The line that names a text file's columns, and what it shows of their layout."""

    line: int
    """Counted from 1."""
    names: list[str]
    separator: str = ","
    padded: bool = False
    """A space follows each separator."""
    is_underlined: bool = False
    starts: tuple[int, ...] = ()
    """Where each column begins, in a report with fixed widths."""


def header_row(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The position of the row that names the text column, among a table's first rows."""
    title, widest, widest_data = None, 0, 0
    for position, row in enumerate(rows):
        names = [cell for cell in row if cell]
        if not names or (names[0].startswith(("#", "sep=")) and not has_key(names)):
            continue
        if options.finds_text(names):
            # A row that is no wider than one above it is data, whatever its cells say.
            if has_key(names) or present(names, CLEAR_TEXT) or options.text_column:
                if len(names) > widest_data:
                    return position
            elif title is None and len(names) > widest and _could_be_names(names):
                title = position  # "Notes" may be a title, with the header still to come.
        widest = max(widest, len(names))
        if re.fullmatch(r"\S*\d\S*", names[0]):
            widest_data = max(widest_data, len(names))
    return title


def check_is_header(cells: Sequence[str], options: ReadOptions, name: str) -> None:
    """Refuse a first row of data in which a cell, such as "Note", passes for the text's name."""
    if options.finds_text(cells) and header_row([cells], options) is None:
        raise MedrelError(
            f"{name}: its first row has {len(cells)} cells, which may not be a header. "
            "Add one, or name the text's column with --text_column."
        )


def find_header(lines: Sequence[str], options: ReadOptions) -> Header:
    """The line that names the text column; failing that, the first that looks like a header."""
    lines = [line.lstrip("\ufeff") for line in lines]
    headers = [
        _split(number, line, below, options)
        for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1)
    ]
    position = header_row([header.names for header in headers], options)
    if position is not None:
        return headers[position]
    filled = [header for header in headers if any(header.names)] or [Header(1, [])]
    return next((header for header in filled if _has_only_names(header)), filled[0])


def is_table(lines: Sequence[str], options: ReadOptions, name: str) -> bool:
    """Whether text that begins with `lines` is an export, where its file's name does not say."""
    if _is_delimited(lines, options, name):
        return True
    if _MARKED_HEADER.search("".join(lines)[:_SEARCHED_CHARACTERS]):
        raise MedrelError(
            f"{name} looks like a table of notes, in a form that medrel does not read, such as "
            "HTML or SQL. Export it as CSV, Excel, JSON or Parquet."
        )
    return False


def _is_delimited(lines: Sequence[str], options: ReadOptions, name: str) -> bool:
    if len(lines) > 1 and all(BARE_ROW.match(line) for line in lines if line.strip()):
        return bool(lines[0].strip())
    header = find_header(lines, options)
    names = [cell for cell in header.names if cell]
    if len(names) < 2:
        return names == [CLEAR_TEXT[0]] and header.line == 1
    titles = "".join(line for line in lines[: header.line - 1] if "database context" not in line)
    if _has_only_names(header) and (
        (present(names, CLEAR_TEXT + CLEAR_IDS) and options.finds_text(names))
        or any(re.fullmatch(r"\w+_id", cell, re.IGNORECASE) for cell in names)
    ):
        if _PROSE.search(titles):
            raise MedrelError(
                f"{name} looks like a table from line {header.line}, but has sentences above it. "
                "To read its rows as notes, name the text's column with --text_column."
            )
        return True
    if titles.strip("\ufeff \t\r\n"):
        return False
    # What is left could also be a note that opens with a list of allergies or medications.
    if present(names, ["text"]) and (has_key(names) or not header.padded):
        return True
    if header.padded or not all(map(is_name, names)):
        return False
    body = [line for line in lines[header.line :] if line.strip()]
    rows = list(islice(csv.reader(body, delimiter=header.separator), FIRST_LINES))
    # The last of the first lines may be in the middle of a row.
    whole = rows[:-1] if len(lines) == FIRST_LINES and len(rows) > 1 else rows
    is_regular = bool(whole) and all(len(row) == len(header.names) for row in whole)
    is_lower_case = all(cell.isidentifier() and cell.islower() for cell in names)
    if not options.finds_text(names):
        return is_regular and has_key(names)
    is_export = is_lower_case or (is_regular and (has_key(names) or header.separator == ","))
    is_list = present(names, _IN_NOTES) and present(names, ("note", "notes"))
    if not is_export or not is_list or present(names, USUAL_PERSONS):
        return is_export
    if has_key(names) or (is_regular and len(lines) == FIRST_LINES):
        raise MedrelError(
            f"{name} looks like a table of notes, but may be one note that lists medications or "
            "allergies. To read its rows as notes, name the text's column with --text_column. "
            "To read it as one note, put a heading above the list."
        )
    return False


def _could_be_names(cells: Sequence[str]) -> bool:
    return all(map(is_name, cells)) or bool(present(cells, ["text"]))


def _has_only_names(header: Header) -> bool:
    names = [cell for cell in header.names if cell]
    is_export = has_key(names) or present(names, CLEAR_TEXT)
    # A query's unnamed column may be called anything, so most names are enough.
    return bool(is_export) and len(names) > 1 and 3 * sum(map(is_name, names)) > 2 * len(names)


def _split(number: int, line: str, below: str, options: ReadOptions) -> Header:
    is_underlined = bool(RULE.fullmatch(below))
    if is_underlined and re.fullmatch(r"-+( +-+)+\s*", below):
        starts = tuple(dashes.start() for dashes in re.finditer("-+", below))
        return Header(number, fixed_cells(line, starts), "\t", False, True, starts)

    def split(separator: str) -> Header:
        padded = separator in line and line.count(f"{separator} ") == line.count(separator)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=padded), [])
        return Header(number, [cell.strip() for cell in cells], separator, padded, is_underlined)

    headers = [split(separator) for separator in SEPARATORS if separator in line] or [split(",")]
    return max(headers, key=lambda header: (options.finds_text(header.names), len(header.names)))


def fixed_cells(line: str, starts: Sequence[int]) -> list[str]:
    return [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
