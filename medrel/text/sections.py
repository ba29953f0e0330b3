"""Finding a note's section headings, which decide what a list under them means."""

import re
from collections.abc import Iterator

from medrel.document import Span

_CANDIDATE = re.compile(
    r"(?:(?P<line>^)[ \t#*=-]{0,12}|(?<=[.,;] )|(?<=  ))(?P<name>[A-Za-z][A-Za-z /&'(),-]{1,80}+)"
    r"(?:(?P<colon>:)(?P<alone>[ \t*]*\r?$)?|(?(line)[\t*=]*\r?$|(?!)))",
    re.MULTILINE,
)
_PARAGRAPH_START = re.compile(r"(?:\A|\n[ \t\r]*\n)\Z")
_WORD = re.compile(r"[a-z]{2,}")
_TOPICS = frozenset(
    """allergies allergy allergen allergens intolerances sensitivities adrs medications medication
    meds medicines drugs prescriptions infusions taking stop stopped start started continue
    continued discontinue discontinued held hold changed avoid tried trials history hpi pmh psh fh
    sh dh ros assessment plan impression labs results vitals exam examination course diagnoses
    diagnosis problems subjective objective immunizations recommendations orders imaging
    given""".split()  # noqa: SIM905
)
_QUALIFIERS = frozenset(
    """and or of on at in to the these this that which your you should have has not no do are
    following with as how take list active current home outpatient inpatient hospital admission
    discharge new prior previous previously past failed known drug adverse reaction reactions
    scheduled prn needed continuous family social medical surgical present illness physical brief
    ed er visit today please change unchanged longer""".split()  # noqa: SIM905
)
_FIELDS = frozenset({"sig", "disp", "dose", "instructions", "comment", "comments", "reason"})
"""These label part of one list item, so the list's heading still holds."""


def headings(text: str) -> Iterator[Span]:
    """The headings in order. Each holds until the next."""
    last_end = None
    for match in _CANDIDATE.finditer(text):
        words = set(_WORD.findall(match["name"].lower()))
        names_topic = bool(words & _TOPICS) and words - _TOPICS <= _QUALIFIERS
        if names_topic or (not words <= _FIELDS and _looks_like_heading(match, words, last_end)):
            last_end = match.end()
            yield match.span("name")


def _looks_like_heading(match: re.Match[str], words: set[str], last_end: int | None) -> bool:
    if match["line"] is None:
        return match["name"].isupper() and bool(words & _TOPICS)
    if match["alone"] is not None:
        return True
    text, start = match.string, match.start()
    is_first_item = last_end is not None and not text[last_end:start][:200].strip()
    if (
        is_first_item
        or len(words) > 5
        or not _PARAGRAPH_START.search(text, max(start - 8, 0), start)
    ):
        return False
    return bool(match["colon"] or text[match.end() : match.end() + 200].split("\n")[1:2] != [""])
