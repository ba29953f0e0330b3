"""Splitting a prescription into words, each spelled one way, with its numbers read."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from medrel.normalization.doses.lexicon import SPELLED
from medrel.normalization.table import built_in

NUMBER, END, UNKNOWN = "#", ".", "?"
DRUG, SUSPECT = "drug", "suspect"
"""Two kinds of unknown word: a drug's name, and what may be a misspelled `twice`."""

_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: float(n) for n, word in enumerate(_COUNTS.split(), 1)},
    **{word: 10.0 * n for n, word in enumerate(_TENS.split(), 2)},
    **{"sixteen": 16.0, "seventeen": 17.0, "eighteen": 18.0, "nineteen": 19.0},
    **{"half": 0.5, "quarter": 0.25, "ii": 2.0, "iii": 3.0},
}
_MULTIPLES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 1_000_000}
_FRACTIONS = {"1/2": 0.5, "½": 0.5, "1/4": 0.25, "¼": 0.25, "3/4": 0.75, "¾": 0.75}


def _with_deletions(word: str) -> set[str]:
    return {word, *(word[:place] + word[place + 1 :] for place in range(len(word[:12])))}


_DECISIVE = "twice thrice three four half every other times needed weekly taper"
_NEAR_MISSES = {"tow", "bdi", "tdi", "pnr"}.union(*map(_with_deletions, _DECISIVE.split()))
_GO_ON = {"daily", "prn", "oral", "every", "twice", "bid", "tid", "qid", "hour", "day", "tablet"}
_WEEKDAYS = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"}
_ABBREVIATED = {
    *("mg", "mcg", "g", "ml", "meq", "units", "tablet", "capsule", "tsp", "tbsp", "every"),
    *("hour", "oral", "subcutaneous", "intravenous"),
}
_PIECE = re.compile(
    r"""(\s*)(?:
    (?P<word>[a-zµμ]{2,})
    |(?P<dotted>[a-z](?:\.[a-z](?![a-z]))+\.?|s/c\b)
    |(?P<fraction>(?:[1-9][ -]?(?=[½¼¾])|[1-9][ -])?(?:[½¼¾]|(?:1/[24]|3/4)(?!\d|\.\d|/|\s*mc?g)))
    |(?P<thousands>[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\s000)+)(?!\d)(?:\.\d+)?)
    |(?P<unclear>\d+,\d+|[1-9]\d{0,2}\.\d00(?!\d)|\d+(?:\.\d+){2,})
    |(?P<clock>(?:\d\d?:\d\d)(?!\d))
    |(?P<number>\d+(?:\.\d+)?|(?<![\w.])\.\d+)
    |(?P<sign>-+>|=>|\S)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_ITEM = re.compile(r"\n[ \t]*(?:\d{1,2}[.)](?=\s)|[-*•·](?![ ]?[\d.>])|(?=\r?\n))")
_NEXT_WORD = re.compile(r"\s*([^\W\d_]*)")


class Word(NamedTuple):
    """A word in the spelling that phrases are written in."""

    name: str
    start: int
    end: int
    value: float = math.nan
    """A number's value; NaN if it can be read in two ways, as `1,5` can."""
    spelled_out: bool = False
    starts_line: bool = False


def split_words(text: str) -> list[Word]:
    """The words of `text`. Sentences, list items and paragraphs end in END."""
    words: list[Word] = []
    text = _ITEM.sub(lambda item: "\0".ljust(len(item[0])), text).rstrip()
    for piece in _PIECE.finditer(text):
        kind = piece.lastgroup or ""
        (start, end), written = piece.span(kind), piece[kind].lower()
        starts_line = "\n" in piece[1]
        if written == "\0":
            words.append(Word(END, start, end))
        elif written == ".":
            abbreviated = words and words[-1].name in _ABBREVIATED and end < len(text)
            if not abbreviated or _starts_sentence(text, end):
                words.append(Word(END, start, end))
        elif written in _VALUES or kind not in ("word", "dotted", "sign"):
            value = _VALUES.get(written) or _value(kind, written)
            _add_number(words, Word(NUMBER, start, end, value, kind == "word", starts_line))
        elif written in _MULTIPLES and words and words[-1].name == NUMBER:
            words[-1] = words[-1]._replace(end=end, value=words[-1].value * _MULTIPLES[written])
        elif written == ")" and _repeats_number(words):
            del words[-2:]
        else:
            for name in SPELLED.get(written) or _names(written):
                # One stands for a run of unknown words.
                if name != UNKNOWN or starts_line or not words or words[-1].name != UNKNOWN:
                    words.append(Word(name, start, end, math.nan, False, starts_line))
                starts_line = False
            if kind == "dotted" and written[-1] == "." and _starts_sentence(text, end):
                words.append(Word(END, end, end))
    return words


def is_prescription_word(written: str) -> bool:
    return written.lower() in SPELLED


@lru_cache(maxsize=20_000)
def _names(written: str) -> tuple[str, ...]:
    written = written.replace(".", "").replace("s/c", "sc")
    if names := SPELLED.get(written):
        return names
    if written.startswith("po") and written[2:3] in ("q", "b", "t") and written[2:] in SPELLED:
        return "oral", *SPELLED[written[2:]]  # p.o.b.i.d.
    if written[0] == "q" and SPELLED.get(written[1:], ("",))[0] in _WEEKDAYS:
        return "every", *SPELLED[written[1:]]
    if written in built_in().names:
        return (DRUG,)
    return (UNKNOWN,) if _NEAR_MISSES.isdisjoint(_with_deletions(written)) else (SUSPECT,)


def _starts_sentence(text: str, place: int) -> bool:
    """Whether the period of an abbreviation also ends the sentence."""
    following = _NEXT_WORD.match(text, place)
    word = following[1] if following else ""
    return word.istitle() and SPELLED.get(word.lower(), (UNKNOWN,))[0] not in _GO_ON


def _value(kind: str, written: str) -> float:
    if kind == "fraction":
        fraction = next(part for part in _FRACTIONS if written.endswith(part))
        return _FRACTIONS[fraction] + int(written.removesuffix(fraction)[:1] or 0)
    if kind == "clock":
        return float(written.replace(":", "."))
    return math.nan if kind == "unclear" else float("".join(written.replace(",", "").split()))


def _add_number(words: list[Word], number: Word) -> None:
    """Append a number, or join it to its beginning: twenty-five, one-half, two and a half."""
    value, names = number.value, [word.name for word in words[-3:]]
    back = 0
    if value == 0.5 and names == [NUMBER, "and", "a"]:
        back, value = 3, words[-3].value + value
    elif value == 0.5 and names[-2:] == [NUMBER, "and"]:
        back, value = 2, words[-2].value + value
    elif number.spelled_out:
        gap = 2 if names[-2:] == [NUMBER, "-"] else 1
        first = words[-gap] if words else number._replace(spelled_out=False)
        if first.spelled_out and first.value == 1 and value < 1:
            del words[-gap:]
            return _add_number(words, number._replace(start=first.start))
        room = 100 if first.value >= 100 else 10
        if first.spelled_out and first.value >= 20 and not first.value % room and value < room:
            back, value = gap, first.value + value
    if back:
        number = words[-back]._replace(end=number.end, value=value)
        del words[-back:]
    return words.append(number)


def _repeats_number(words: list[Word]) -> bool:
    """Whether a bracket is closing on `Two (2` or `6 (six`."""
    if [word.name for word in words[-3:]] != [NUMBER, "(", NUMBER]:
        return False
    return words[-3].value == words[-1].value
