"""Two checks for damage that still parses: an id unlike the others, and rows inside a cell."""

import re
from collections.abc import Sequence

from medrel.inputs.tables.header import Header

_DIGIT = re.compile(r"\d")
_HEXADECIMAL = re.compile(r"[0-9a-f-]{6,}|[0-9A-F-]{6,}")
_DOSE = re.compile(r"[\d./-]+(?:mg|mcg|ml|mL|units?)")
_READING = re.compile(r"\d{1,3}(?:[/:]\d{1,3}){1,2}|\d\d?[/.-]\d\d?[/.-]\d{4}|\d{4}-\d\d-\d\d")
"""A date, a time or a blood pressure."""
_RUN = re.compile(r"(\d+)|[^\W\d]+")
_CUT = re.compile(r"\d{1,3},000\b|, \w")
"""A line of prose whose comma has made a number, or nothing, of its start."""
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?![\d,])")


class Checks:
    """Both checks, for one pass over a table.

    Args:
        header: The table's header. Under dashes, a blank key marks a later line of a note.
        keys: The positions of the id's and the patient's columns, where there are such.
        text: The position of the text's column.
        date_is_first: Whether the first column holds the dates.
    """

    def __init__(self, header: Header, keys: Sequence[int], text: int, date_is_first: bool) -> None:
        self._separator, self._needs_key = header.separator, header.is_underlined
        self._key, self._keys = [*keys, int(text == 0)][0], set(keys)
        self._date_is_first = date_is_first
        self._previous: Sequence[str] = ()
        # A note's later lines would start in the first column.
        self._shapes = [(key, _IdShapes()) for key in self._keys if key in (self._key, 0)]
        self._text_is_second = text == 1 and header.separator == ","
        # Prose has a space after its commas, and rows have none unless the header has.
        self._is_tight = header.separator in ",;" and not header.padded
        separator = re.escape(header.separator)
        word = f'[^{separator} "]++'
        start = f"[^{separator}]*+{separator}" * self._key + f" *+{word}(?: {word})? *+{separator}"
        start += "(?! )" if self._is_tight else ""
        # Spares most notes the search. It cannot be told so cheaply where the text comes first.
        self._starts_row = re.compile(start if self._key < text else "").match

    def unlike_key(self, line: str, cells: Sequence[str]) -> int | None:
        """The column in which the row's id, patient or date is unlike those before, if any."""
        previous, self._previous = self._previous, cells
        if self._date_is_first and line[0].isalpha() and previous and previous[0][:1].isdecimal():
            is_cut = self._is_tight and cells[1].startswith(" ")
            if is_cut or len(cells[0].split()) > 2:
                return 0
        for column, shapes in self._shapes:
            if column == 0 and self._text_is_second and cells[1][:1] in "0 " and _CUT.match(line):
                return column
            if shapes.has_numbers and cells[column].isdecimal():
                continue
            if not (key := cells[column].strip()):
                if self._needs_key and column == self._key:
                    return column
            elif not shapes.fits(key) and f'"{key}"' not in line:  # A quoted cell is no stray line.
                # One word, such as TEST, is an id unless the rest of its row is doubtful too.
                is_prose = f"{key}{self._separator} " in line
                has_support = (
                    shapes.has_letters
                    or f'{self._separator}"' in line
                    or any(
                        _are_alike(previous[other], cells[other]) for other in self._keys - {column}
                    )
                )
                if not key.replace("_", "").isalpha() or is_prose or not has_support:
                    return column
        return None

    def has_merged_rows(self, lines: Sequence[str], cells: Sequence[str]) -> bool:
        """Whether a quoted cell of a row with several `lines` has swallowed other rows."""
        key, separator, starts_row = self._key, self._separator, self._starts_row
        if "\n" in cells[key] and separator in cells[key]:
            return True
        last = lines[-2] if lines[-1][0] == '"' and len(lines) > 2 else lines[-1]
        return bool(starts_row(last) or starts_row(lines[1])) and any(
            _holds_rows(cells, column, key, separator, self._is_tight)
            for column, cell in enumerate(cells)
            if separator in cell and column != key
        )


class _IdShapes:
    """The kinds of id that a table has had. A note's later line, read as a row, has another."""

    def __init__(self) -> None:
        self.has_numbers = self.has_letters = False
        self._seen: set[str] = set()
        self._code_lengths: set[int] = set()

    def fits(self, key: str) -> bool:
        """Whether `key` is a number or a code, or of the kind that the first id was."""
        if key in ("NULL", "\\N", "NA"):
            return True
        shape = "code" if key.isdecimal() else self._shape(key)
        if shape != "code" and self._seen and shape not in self._seen:
            return False
        self._seen.add(shape)
        self.has_numbers = "code" in self._seen
        self.has_letters = self.has_letters or not key.isdecimal()
        if shape == "words":
            self._seen.update(("word", "label"))
        return True

    def _shape(self, key: str) -> str:
        if (words := len(key.split())) > 1:
            return "sentence" if words > 3 else "label" if _DIGIT.search(key) else "words"
        if '"' in key or "'" in key or key[-1] in ".:;)!?%" or _DOSE.fullmatch(key):
            return "punctuated"
        if self.has_numbers and not self.has_letters and _READING.fullmatch(key):
            return "reading"
        if _DIGIT.search(key):
            if len(key) > 5:
                self._code_lengths.add(len(key))
            return "code"
        # Among random codes, a few have no digit.
        is_random = len(key) in self._code_lengths and key[1:] != key[1:].lower()
        return "code" if is_random or _HEXADECIMAL.fullmatch(key) else "word"


def _holds_rows(
    cells: Sequence[str], column: int, key: int, separator: str, is_tight: bool
) -> bool:
    """Whether the cell in `column` has swallowed other rows, known by their cell in `key`."""
    own, lines = cells[key].strip(), cells[column].strip("\r\n").splitlines()
    # A swallowed row shows the cells before this column on the line that it starts, and those
    # after it on the line that it ends.
    from_left = key < column
    inner = lines[1:] if from_left else lines[:-1]
    needed = column + 1 if from_left else len(cells) - column
    found = {}
    for number, line in enumerate(inner):
        parts = line.split(separator)
        if len(parts) < needed or (from_left and is_tight and _is_prose(line, separator)):
            continue
        other = parts[key if from_left else key - len(cells)].rstrip().strip('"')
        other = other if is_tight else other.lstrip()
        if _are_alike(own, other):
            found[number] = other
    others = list(found.values())
    if from_left and needed == 2 and own != "0" and others[:1] == ["1"]:  # A numbered list.
        return False
    # Whatever else a cell swallowed, the quote that closes it is in a row.
    return len(found) > 1 or (len(inner) - 1 if from_left else 0) in found


def _is_prose(line: str, separator: str) -> bool:
    after = line.partition(separator)[2]
    return after.startswith(" ") or bool(_THOUSANDS.match(line))


def _are_alike(own: str, other: str) -> bool:
    if not own or not other:
        return False
    if own.isdecimal() and other.isdecimal():
        return abs(len(own) - len(other)) <= 1 or min(len(own), len(other)) > 3
    # Random codes mix their letters and digits anew, but keep their length and their dashes.
    is_code = len(own) > 7 and not own.isdecimal() and bool(_DIGIT.search(other))
    same_layout = re.sub(r"\w", "x", own) == re.sub(r"\w", "x", other)
    return (is_code and same_layout) or _pattern(own) == _pattern(other)


def _pattern(key: str) -> str:
    return _RUN.sub(lambda run: "9" if run[1] else "a", key)
