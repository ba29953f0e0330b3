"""A user's own names for drugs: a CSV of a name, and what it stands for."""

import csv
import io
import re
from pathlib import Path

from medrel.errors import MedrelError
from medrel.normalization.table import key_of

_LARGEST = 50_000_000  # bytes
_SEPARATORS = ",\t;|"
_NAME_HEADING = re.compile(r"\b(?:names?|local|alias|synonym|mention|term|brand|abbreviation)\b")
_MEANING_HEADING = re.compile(r"\b(?:ingredients?|generic|meaning|means|stands for|maps to)\b")
_SHAPE = "Each row needs two cells, a name and then its ingredients, as in: Zorblex,lisinopril"

Row = tuple[int, list[str]]


def read_local_names(path: Path) -> dict[str, str]:
    """What each name stands for, by its key. The header is optional."""
    rows = _rows(path)
    headers = [place for place, (_, cells) in enumerate(rows) if _is_header(cells)]
    swapped = False
    # Only a title, with no second cell, may stand above the header.
    if headers and all(len(cells) == 1 for _, cells in rows[: headers[0]]):
        header = rows[headers[0]][1]
        first, second = (bool(_MEANING_HEADING.search(_heading(cell))) for cell in header)
        swapped = first and not second
        rows = [row for row in rows[headers[0] :] if row[1] != header]
    names: dict[str, tuple[int, str]] = {}
    for line, cells in rows:
        if len(cells) != 2 or not all(map(key_of, cells)):
            raise MedrelError(f"{path}, line {line}: it is not a row of local names. {_SHAPE}")
        name, meaning = cells[::-1] if swapped else cells
        if key_of(meaning).isdecimal():
            raise MedrelError(f"{path}, line {line}: it gives a code, not a drug. {_SHAPE}")
        earlier_line, earlier = names.setdefault(key_of(name), (line, meaning))
        if key_of(earlier) != key_of(meaning):
            raise MedrelError(
                f"{path}, lines {earlier_line} and {line}: one name has two meanings. "
                "Write a combination in one cell, as in: lisinopril + hydrochlorothiazide"
            )
    if not names:
        raise MedrelError(f"{path} holds no local names. {_SHAPE}")
    return {key: meaning for key, (_, meaning) in names.items()}


def _rows(path: Path) -> list[Row]:
    """The rows that hold anything, split by the separator that gives the most pairs."""
    with path.open("rb") as file:
        content = file.read(_LARGEST + 1)
    if len(content) > _LARGEST:
        raise MedrelError(f"{path} has over {_LARGEST:,} bytes, the limit for local names.")
    try:
        text = content.decode("utf-8-sig")
        if "\0" not in text:
            splits = (_split(text, separator) for separator in _SEPARATORS)
            return max(splits, key=lambda rows: sum(len(cells) == 2 for _, cells in rows))
    except (UnicodeError, csv.Error):
        pass
    raise MedrelError(f"{path} is not a CSV in UTF-8. Save the local names as CSV UTF-8.")


def _split(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = []
    for row in reader:
        cells = [" ".join(cell.split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith(("#", "sep=")):
            rows.append((reader.line_num, cells))
    return rows


def _is_header(cells: list[str]) -> bool:
    headings = [_heading(cell) for cell in cells]
    return len(cells) == 2 and (
        any(map(_MEANING_HEADING.search, headings)) or any(map(_NAME_HEADING.fullmatch, headings))
    )


def _heading(cell: str) -> str:
    return cell.lower().replace("_", " ")
