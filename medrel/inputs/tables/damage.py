"""Two checks for damage that still parses: an id unlike the others, and rows inside a cell."""

import re
from collections.abc import Sequence

_DIGIT = re.compile(r"\d")
_HEXADECIMAL = re.compile(r"[0-9a-f-]{6,}|[0-9A-F-]{6,}")
_PROSE_TOKEN = re.compile(r""".*(?:[.:;)!?%]|["'].*|\d(?:mg|mcg|ml|mL|units?))""")
_RUN = re.compile(r"(\d+)|[^\W\d]+")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?![\d,])")


class IdShapes:
    """The kinds of id that a table has had. A note's later line, read as a row, has another."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._code_lengths: set[int] = set()

    def fits(self, key: str) -> bool:
        """Whether `key` is a number or a code, or of the kind that the first id was."""
        shape = "code" if key.isdecimal() else self._shape(key)
        if shape != "code" and self._seen and shape not in self._seen:
            return False
        self._seen.add(shape)
        if shape == "words":
            self._seen.update(("word", "label"))
        return True

    def _shape(self, key: str) -> str:
        if (words := len(key.split())) > 1:
            return "sentence" if words > 3 else "label" if _DIGIT.search(key) else "words"
        if _PROSE_TOKEN.fullmatch(key):
            return "punctuated"
        if _DIGIT.search(key):
            if len(key) > 5:
                self._code_lengths.add(len(key))
            return "code"
        # Among random codes, a few have no digit.
        is_random = len(key) in self._code_lengths and key[1:] != key[1:].lower()
        return "code" if is_random or _HEXADECIMAL.fullmatch(key) else "word"


def holds_rows(cells: Sequence[str], column: int, key: int, separator: str) -> bool:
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
        if len(parts) < needed or (needed == 2 and _is_prose(line, separator)):
            continue
        other = parts[key if from_left else key - len(cells)].strip(' "')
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
    if len(own) == len(other) > 7 and " " not in own + other and _DIGIT.search(other):
        return True  # Random codes.
    return _pattern(own) == _pattern(other)


def _pattern(key: str) -> str:
    return _RUN.sub(lambda run: "9" if run[1] else "a", key)
