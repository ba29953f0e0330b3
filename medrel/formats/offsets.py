"""The ways in which tools count offsets, and finding the one that a file uses."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from unicodedata import is_normalized, normalize

from medrel.document import Span

# Files spell a line break as a space or as backslash-n, and XML cannot hold control characters.
_IGNORED = re.compile(r"\\[nr]|[\s\x00-\x1f\ufeff\ufffe\uffff]")
_UNITS = {"characters": ("utf-32-le", 4), "UTF-8 bytes": ("utf-8", 1), "UTF-16": ("utf-16-le", 2)}
_UNUSUAL = re.compile(r"\r?\n|[^\x00-\x7f]")
_ELLIPSIS = re.compile(r"[\[(<]?(?:\.{3,}|…)[\])>]?")
_BOM = "\ufeff"
_QUOTES_TRACED = 20


@dataclass(frozen=True)
class Counting:
    """One way in which a tool may have counted a note's offsets."""

    unit: str = "characters"
    line_break: int | None = None
    """What a line break counts for, where that is not its length in the note."""
    skips_bom: bool = False

    def __str__(self) -> str:
        line_break = f", {self.line_break} per line break" if self.line_break else ""
        return self.unit + line_break + (", without the byte-order mark" if self.skips_bom else "")

    def length(self, text: str) -> int:
        encoding, width = _UNITS[self.unit]
        return len(text.encode(encoding)) // width

    def to_characters(self, text: str, mentions: Sequence[tuple[Span, ...]]) -> list[list[Span]]:
        """Each mention's spans as character offsets. They may still lie beyond the text."""
        if self == Counting():
            return [list(spans) for spans in mentions]
        unusual = list(_UNUSUAL.finditer(text))
        shifts = [0, *accumulate(len(match[0]) - self._width(match) for match in unusual)]
        starts = [match.start() - shift for match, shift in zip(unusual, shifts, strict=False)]
        first = int(self.skips_bom)

        def convert(offset: int) -> int:
            passed = bisect_left(starts, offset)
            floor = unusual[passed - 1].end() if passed else first
            return max(offset + shifts[passed], floor)

        return [[(convert(start), convert(end)) for start, end in spans] for spans in mentions]

    def _width(self, match: re.Match[str]) -> int:
        if match[0].endswith("\n"):
            return self.line_break or len(match[0])
        return 0 if self.skips_bom and match.start() == 0 else self.length(match[0])


def countings(text: str) -> Iterator[Counting]:
    """Every way of counting that can make a difference in `text`, the usual one first."""
    yield Counting()
    units = {Counting(unit).length(text): unit for unit in reversed(_UNITS)}.values()
    line_breaks: list[int | None] = [None]
    if "\n" in text:
        line_breaks.append(1 if "\r\n" in text else 2)
    boms = (False, True) if text.startswith(_BOM) else (False,)
    for unit, line_break, skips_bom in product(units, line_breaks, boms):
        if (counting := Counting(unit, line_break, skips_bom)) != Counting():
            yield counting


def agrees(text: str, spans: Sequence[Span], quote: str | None) -> bool:
    """Whether the note has the quoted words at these offsets, whitespace apart."""
    last = max(end for _, end in spans)
    if last > len(text):
        return False
    fragments = " ".join(text[start:end] for start, end in spans)
    if not quote or quote == fragments:
        return True
    words = _words(quote)
    if words == _words(fragments):
        return True
    # Of a discontinuous mention, files may quote the gaps too, or put an ellipsis for each.
    if words == _words(text[min(spans)[0] : last]):
        return True
    if len(spans) == 1:
        return False
    if _ELLIPSIS.sub("", words) == _ELLIPSIS.sub("", _words(fragments)):
        return True
    return sorted(quote.split()) == sorted(fragments.split())  # CADEC lists some in another order


def _words(text: str) -> str:
    return normalize("NFC", _IGNORED.sub("", text))


def likely_cause(text: str, quotes: Sequence[tuple[int, str]]) -> str:
    """Why quotes are not at their offsets, judging by where they are."""
    if not is_normalized("NFC", text):
        return "the note's accents became separate characters after it was annotated (Unicode NFD)"
    shifts: Counter[int] = Counter()
    traced = quotes[:_QUOTES_TRACED]
    for start, quote in traced:
        start = min(start, len(text))
        places = (text.find(quote, start), text.rfind(quote, 0, start + len(quote)))
        if found := [place - start for place in places if place >= 0 and quote]:
            shifts[min(found, key=abs)] += 1
    if shifts.total() * 2 <= len(traced):
        return "the annotations belong to another note, or to another version of this one"
    shift, count = shifts.most_common(1)[0]
    if count * 2 > len(traced):
        return (
            f"text was added or removed at the top: the quoted words are {shift:+} characters away"
        )
    return "the note's spacing or wording changed after it was annotated"
