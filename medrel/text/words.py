"""Words and numbers: the UArizona system's tokenisation, and where no mention may be cut."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from medrel.text.tokens import Flags, Indices

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
# Digits part from letters ("2mg", "5days", "x3"), and "non" from its word ("nontender").
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|(?i:non)(?={_LETTER}{{4}})|{_LETTER}+|\S")
_NUMBER_WITH_MARKS = re.compile(r"(?:(?<![\w.])(?=\.)|(?<!\d)\d++)(?:[./,·]\d++)+")
_NUMBER = re.compile(
    r"\d.*|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)


@dataclass(frozen=True)
class Words:
    """A text's words, and where each lies in it."""

    spellings: list[str]
    offsets: Indices
    """[words, 2]: the characters that each word covers."""

    @classmethod
    def of(cls, text: str) -> "Words":
        spans = [match.span() for match in _WORD.finditer(text)]
        offsets = np.array(spans, dtype=np.int64).reshape(-1, 2)
        return cls([text[start:end] for start, end in spans], offsets)


@lru_cache(maxsize=1 << 16)
def normalized(word: str) -> str:
    lowered = word.lower()
    return "NUM" if _NUMBER.fullmatch(lowered) else lowered


def inside_words(text: str) -> Flags:
    """[characters + 1]: a cut before this character would split a number or a run of letters."""
    characters = np.frombuffer(f" {text} ".encode("utf-32-le"), dtype="<U1")
    accents = (characters >= "\u0300") & (characters <= "\u036f")
    # Chinese and Japanese put no spaces between words.
    letters = (np.strings.isalpha(characters) & (characters < "\u2e80")) | accents
    digits = np.strings.isdecimal(characters)
    inside: Flags = (letters[:-1] & letters[1:]) | (digits[:-1] & digits[1:])
    for number in _NUMBER_WITH_MARKS.finditer(text):
        inside[number.start() + 1 : number.end()] = True
    return inside
