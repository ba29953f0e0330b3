"""Reading a prescription at a drug's mention, in the light of its name and its neighbours."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

from medrel.document import Span
from medrel.normalization.doses.passage import Surroundings
from medrel.normalization.doses.reading import read_prescription
from medrel.normalization.doses.records import Prescription
from medrel.normalization.doses.words import is_prescription_word
from medrel.normalization.names import Normalizer
from medrel.normalization.table import built_in, key_of

_ROLES = ("strength", "dosage", "frequency", "form", "route", "duration")
_FURTHEST_LINK = 250  # characters
_READ_BEFORE, _READ_AFTER = 50, 160
_NOTHING = Prescription()
_NAMES = Normalizer()

_AMOUNT = re.compile(r"\d|gram|unit|spoon", re.IGNORECASE)
_DIGIT_SOON = re.compile(r"[^\d.\n]{0,30}\.?\d|\W*(?:p\.?r\.?n|as needed)\b", re.IGNORECASE)
_REST_OF_WORD = re.compile(  # also the 3 of `D3`, `D-3` and `D 3`
    r"[^\W\d_]*(?: 3350\b)?(?:(?:-?|(?<=\b[bdk]) (?=[1236]\b|12))\d{1,2}\b"
    r"(?![.,/]\d| 000|\s*(?:mc?g|g|units?|u|meq|ml|tab|cap)))?",
    re.IGNORECASE,
)
_SUFFIX = re.compile(r"[ -][A-Za-z]{1,20}\b| \d\d(?=,? \d)")
_DOSE_IN_NAME = re.compile(r"\s\.?\d[\d.,]*\s*(?:mc?g|g|units?|meq|ml)\b", re.IGNORECASE)
_OTHER_NAME = re.compile(r"[®™]?\s*[(\[]\s*")
_END_OF_OTHER_NAME = re.compile(r"[^\d()\[\]\n]{0,20}[)\]]")
_NUMBER_OF_NEXT_ITEM = re.compile(r"(?<=\s)\d{1,2}[.)]\s+$")
_ENDS_LINE = re.compile(r"(?<!\bof)(?<!\s)\s*\n\W*\Z")
_TO_NEXT_ITEM = re.compile(r"[^\n]*\d[^\n]*\n\W*(?:\d{1,2}[.)]\s*)?")
# Record systems put these inside an order. The names in them are not other drugs.
_ASIDE = re.compile(
    r"\n?(?:commonly known as|generic drug):[^\n\d]{1,40}(?=\n)"
    r"|(?:(?<=g )|(?<=units )|(?<=meq ))in (?:[\d.]+ ?(?:%|ml) (?:of )?){0,2}"
    r"(?:sodium chloride|nacl|(?:normal )?saline|ns|dextrose|d5w)\b(?: [\d.]+ ?(?:%|ml)){0,2}"
    r"|\(\d+ ?(?:mg )?(?:of )?(?:elemental(?: [a-z]+)?|iron|fe|calcium|base)\)",
    re.IGNORECASE,
)
_TWO_SENTENCES = re.compile(r"(?:.*?(?:[a-z]{3}|\.\w)\.\s+(?=[A-Z][a-z])){2}", re.DOTALL)
_SENTENCE_END = re.compile(r"\n|[a-z]{3}\.\s|\.\s+[A-Z]")
_AS_NEEDED_LIST = re.compile(
    r"(?:^|\n|\.\s)\W*(?:prns?|as[- ]needed)(?: med\w*| orders)?:"
    r"(?:[^\n:]*|[ \t\r]*\n(?:(?!\n\s*\n)[^:])*)\Z",
    re.IGNORECASE,
)

# The number on these is a rate or the patch's whole content, even when no `patch` is written.
_PATCHES = {"fentanyl", "buprenorphine", "clonidine", "estradiol", "scopolamine", "oxybutynin"}
_DAILY_PATCH = re.compile(r"patch|nitro-?dur|minitran|\btts\b", re.IGNORECASE)


def prescription(
    text: str, drug_span: Span, parts: Mapping[str, Sequence[Span]], drugs: Sequence[Span] = ()
) -> Prescription:
    """Read how the drug at `drug_span` is taken.

    `parts` gives the spans linked to the drug by role, and `drugs` the spans of all the note's
    drug mentions, in order. All are offsets into `text`, the note's clean text. The spans only
    show where to read, so a wrong edge or a strength labelled as a dosage does no harm.
    """
    linked = [span for role in _ROLES for span in parts.get(role, ())]
    if not linked and not _DIGIT_SOON.match(text, drug_span[1]):
        return _NOTHING
    start, end = _name_span(text, *drug_span)
    place = bisect_left(drugs, (drug_span[0], 0))
    near = [(a, b) for a, b in drugs[max(0, place - 3) : place + 4] if _is_a_name(text[a:b])]
    asides = [a.span() for a in _ASIDE.finditer(text, max(0, start - 60), end + _READ_AFTER)]
    if _is_within(start, asides) or not _is_a_name(text[start:end]):
        return _NOTHING
    near = [span for span in near if not _is_within(span[0], asides)]
    previous = next((span for span in reversed(near) if span[1] <= start), None)
    later = [span for span in near if span[0] >= end]
    name = text[start:end]
    if later and _is_other_name(text, end, later[0]):
        end = _end_of_bracket(text, later.pop(0)[1])
    elif previous and not linked and _is_other_name(text, previous[1], (start, end)):
        # The dose goes with the first name in `Lasix (furosemide)`, but not in `statin (Zocor)`.
        first_name = _NAMES(text[previous[0] : previous[1]])
        if first_name.ingredients or not first_name.classes:
            return _NOTHING
    following = later[0] if later else None

    floor, ceiling = previous[1] if previous else 0, following[0] if following else len(text)
    # A link that passes another drug is that drug's, or is shared in a way that is not certain.
    linked = [(a, b) for a, b in linked if a >= floor and a < ceiling]
    first = min([start, *(a for a, _ in linked)])
    last = min(ceiling, max([end, *(b for _, b in linked)]))
    if start - first > _FURTHEST_LINK or last - end > _FURTHEST_LINK:
        return _NOTHING
    around = _surroundings(text, (start, end), (first, last), floor, ceiling)
    found = read_prescription(around, _is_combination(name))
    if found.schedule and not found.as_needed and _is_in_as_needed_list(text, start):
        found = replace(_without_daily_dose(found), as_needed=True)
    if found.amount or found.daily_dose:
        neighbours = [span for span in (previous, following) if span]
        if any(_shares_the_dose(text, (start, end), name, span) for span in neighbours):
            return Prescription(as_needed=found.as_needed, route=found.route)
        if _is_a_patch(name, found) and (found.amount is None or found.amount.ucum):
            return replace(_without_daily_dose(found), amount=None)
    return found


def _name_span(text: str, start: int, end: int) -> Span:
    """A drug's span, mended where it swallows a strength or stops inside a word."""
    dose = _DOSE_IN_NAME.search(text, start, end + 12)
    if dose and dose.start() < end:
        return start, dose.start()
    suffix = _SUFFIX.match(text, end)
    if suffix and key_of(text[start : suffix.end()]) in built_in().names:
        end = suffix.end()  # penicillin G, Tylenol PM, NovoMix 30
    rest = _REST_OF_WORD.match(text, end, end + 30) if text[end - 1 : end].isalpha() else None
    for _ in range(30):
        if not (start and text[start - 1].isalpha()):
            break
        start -= 1
    return start, rest.end() if rest else end


def _surroundings(text: str, name: Span, linked: Span, floor: int, ceiling: int) -> Surroundings:
    (start, end), (first, last) = name, linked
    reach = _READ_AFTER if _AMOUNT.search(text, first, last + _READ_BEFORE) else _READ_BEFORE
    opening, closing = max(floor, first - _READ_BEFORE), min(ceiling, last + reach)
    if opening > floor:  # never start inside a word or a number
        opening = text.find(" ", opening, first) + 1 or first
    if sentences := _TWO_SENTENCES.match(text, max(end, last - 4), closing):
        closing = sentences.end()
    precedes_drug = closing == ceiling < len(text)
    after = _ASIDE.sub(lambda aside: " " * len(aside[0]), text[end:closing])
    if precedes_drug:
        after = _NUMBER_OF_NEXT_ITEM.sub(".", after)
        # Nothing leads into a drug that starts its line.
        precedes_drug = not _ENDS_LINE.search(after)
    # The note's start is a line's, where a list item's number may stand.
    before = ("\n" if not opening else "") + text[opening:start]
    return Surroundings(
        before,
        after,
        len(before) - (start - first),
        last - end,
        0 < floor == opening,
        precedes_drug,
    )


def _is_within(place: int, spans: list[Span]) -> bool:
    return any(start <= place < end for start, end in spans)


def _is_other_name(text: str, end: int, other: Span) -> bool:
    """Whether `other` stands alone in brackets that open at `end`."""
    opens = _OTHER_NAME.fullmatch(text, end, other[0])
    return bool(opens and _END_OF_OTHER_NAME.match(text, other[1]))


def _end_of_bracket(text: str, place: int) -> int:
    closing = _END_OF_OTHER_NAME.match(text, place)
    return closing.end() if closing else place


def _is_a_name(mention: str) -> bool:
    """Whether a mention can be a drug. A model's `titrate` must not hide what follows it."""
    return not is_prescription_word(mention) or bool(_NAMES(mention).classes)


def _is_combination(name: str) -> bool:
    """Whether a drug has several ingredients, or may have."""
    return len(_NAMES(name).ingredients) != 1


def _shares_the_dose(text: str, span: Span, name: str, other: Span) -> bool:
    """Whether a neighbour is this drug's partner in a combination, or this drug again."""
    gap = (span[1], other[0]) if other[0] >= span[1] else (other[1], span[0])
    if gap[1] - gap[0] > _READ_AFTER:
        return False
    between = text[gap[0] : gap[1]]
    if between.strip(" ") in ("/", "-", "+", "with", "plus", "w/"):
        return True
    is_same = text[other[0] : other[1]].lower() == name.lower()
    if is_same and _TO_NEXT_ITEM.fullmatch(between):  # a line each for morning and night
        return bool(_DOSE_IN_NAME.match(text, max(span[1], other[1])))
    return is_same and any(map(str.isdigit, between)) and not _SENTENCE_END.search(between + "X")


def _is_in_as_needed_list(text: str, start: int) -> bool:
    colon = text.rfind(":", max(0, start - 400), start)
    return colon > 0 and bool(_AS_NEEDED_LIST.search(text[max(0, colon - 30) : start]))


def _is_a_patch(name: str, found: Prescription) -> bool:
    route = found.route.name if found.route else None
    if route in ("transdermal", "topical") or _DAILY_PATCH.search(name):
        return True
    is_worn = found.days_between_doses is not None and route in (None, "otic")  # behind the ear
    return is_worn and not _PATCHES.isdisjoint(_NAMES(name).ingredients)


def _without_daily_dose(found: Prescription) -> Prescription:
    return replace(found, daily_dose=None, daily_dose_max=None, daily_dose_unit=None)
