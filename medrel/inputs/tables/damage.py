"""Two checks for damage that still parses: an id unlike the others, and rows inside a cell."""

import re
from collections.abc import Sequence

_DIGIT = re.compile(r"\d")
_HEXADECIMAL = re.compile(r"[0-9a-f-]{6,}|[0-9A-F-]{6,}")
_DOSE = re.compile(r"[\d./-]+(?:mg|mcg|ml|mL|units?)")
_RUN = re.compile(r"(\d+)|[^\W\d]+")
_CUT = re.compile(r"\d{1,3},000\b|, \w")
"""A line of prose whose comma has made a number, or nothing, of its start."""
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?![\d,])")


class Checks:
    """Both checks, for one pass over a table.

    Args:
        keys: The positions of the id's and the patient's columns, where there are such.
        text: The position of the text's column.
        separator: What parts the cells.
        needs_key: Whether a blank key marks a later line of a note, as in query tools' reports.
    """

    def __init__(self, keys: Sequence[int], text: int, separator: str, needs_key: bool) -> None:
        self._key, self._separator, self._needs_key = (
            [*keys, int(text == 0)][0],
            separator,
            needs_key,
        )
        self._keys = set(keys)
        self._previous: Sequence[str] = ()
        # A note's later lines would start in the first column.
        self._shapes = [(key, _IdShapes()) for key in self._keys if key in (self._key, 0)]
        self._text_is_second = text == 1 and separator == ","
        tight = "(?! )" if separator in ",;" else ""
        word = f'[^{separator} "]++'
        start = f"(?:[^{separator}]*+[{separator}]){{{self._key}}} *+{word}(?: {word})? *+"
        # Spares most notes the search. It cannot be told so cheaply where the text comes first.
        self._starts_row = re.compile(f"{start}[{separator}]{tight}" if self._key < text else "")

    def unlike_key(self, line: str, cells: Sequence[str]) -> int | None:
        """The column in which the row's id or patient is unlike those before, if any."""
        previous, self._previous = self._previous, cells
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
        key, separator, starts_row = self._key, self._separator, self._starts_row.match
        if "\n" in cells[key] and separator in cells[key]:
            return True
        last = lines[-2] if lines[-1][0] == '"' and len(lines) > 2 else lines[-1]
        return bool(starts_row(last) or starts_row(lines[1])) and any(
            _holds_rows(cells, column, key, separator)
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
        if _DIGIT.search(key):
            if len(key) > 5:
                self._code_lengths.add(len(key))
            return "code"
        # Among random codes, a few have no digit.
        is_random = len(key) in self._code_lengths and key[1:] != key[1:].lower()
        return "code" if is_random or _HEXADECIMAL.fullmatch(key) else "word"


def _holds_rows(cells: Sequence[str], column: int, key: int, separator: str) -> bool:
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
        if len(parts) < needed or (from_left and _is_prose(line, separator)):
            continue
        other = parts[key if from_left else key - len(cells)].rstrip().strip('"')
        if _are_alike(own, other):
            found[number] = other
    others = list(found.values())
    if from_left and needed == 2 and own != "0" and others[:1] == ["1"]:  # A numbered list.
        return False
    # Whatever else a cell swallowed, the quote that closes it is in a row.
    return len(found) > 1 or (len(inner) - 1 if from_left else 0) in found


def _is_prose(line: str, separator: str) -> bool:
    after = line.partition(separator)[2]
    return separator in ",;" and (after.startswith(" ") or bool(_THOUSANDS.match(line)))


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
