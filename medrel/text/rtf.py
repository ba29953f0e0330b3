"""What a word processor would not show of a note that holds RTF.

striprtf's `rtf_to_text` gives no offsets, so this walks the note with its tokens and tables.
"""

import re
from collections.abc import Generator, Iterator
from contextlib import suppress

from striprtf.striprtf import PATTERN, destinations, specialchars

from medrel.text.escapes import Edit, character

_START = "{\\rtf"
_TOKEN = re.compile(rf"([^\\{{}}\r\n]+)|{PATTERN.pattern}", PATTERN.flags)
_SHOWN = specialchars | {"cell": " ", "nestcell": " ", "nestrow": "\n", "column": "\n"}
_SYMBOL_FONT = {0xF06D: "µ", 0xF0B7: "•", 0xF0A3: "≤", 0xF0B3: "≥"}


def rtf_controls(note: str) -> Iterator[Edit]:
    """Paragraphs and rows become line breaks. Text around or between RTF documents is kept."""
    position = 0
    while (start := note.find(_START, position)) >= 0:
        position = yield from _document(note, start)


def _document(note: str, position: int) -> Generator[Edit, None, int]:
    """The edits of the document that opens at `position`. Returns where it ends."""
    groups: list[tuple[bool, int]] = []
    hidden, encoding = False, "cp1252"
    # After \uN come `fallback` characters for readers without Unicode; `skip` are still to come.
    fallback, skip = 1, 0
    while token := _TOKEN.match(note, position):
        text, word, number, byte, symbol, brace, _ = token.groups()
        start, position, shown = position, token.end(), ""
        if text and not hidden:
            skipped = min(skip, len(text))
            skip -= skipped
            if skipped:
                yield start, start + skipped, ""
            continue
        if byte and skip:
            skip -= 1
        elif byte:
            shown = bytes.fromhex(byte).decode(encoding, "replace")
        elif word or symbol or brace:
            skip, shown = 0, _SHOWN.get(word or symbol, "")
        if brace == "{":
            groups.append((hidden, fallback))
        elif brace == "}":
            hidden, fallback = groups.pop()
        elif symbol == "*" or word in destinations:
            hidden = True
        elif word == "u" and number:
            code = int(number) % 0x10000
            skip, shown = fallback, _SYMBOL_FONT.get(code) or character(code)
        elif word == "uc" and number:
            fallback = max(int(number), 0)
        elif word == "bin" and number:
            position = min(position + max(int(number), 0), len(note))
        elif word == "ansicpg":
            with suppress(LookupError):
                encoding = f"cp{number}" if b"a".decode(f"cp{number}", "replace") else encoding
        if not groups:
            yield start, position, "\n" if note[position : position + 1].strip() else ""
            break
        if len(groups) == 1 and brace == "{" and note[start - 1 : start].strip():
            shown = "\n"
        yield start, position, "" if hidden else shown
    return position
