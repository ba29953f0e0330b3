"""Finding the words around a drug that say how it is taken, and whether they say it all.

A model's links show how far a prescription reaches, but a model misses a count or a `then`. So the
passage grows over any neighbouring words of a prescription, and the rest of the sentence, and the
next, are searched for anything that would change its meaning.
"""

from itertools import pairwise
from typing import NamedTuple

from medrel.normalization.doses.amounts import LARGEST_COUNT
from medrel.normalization.doses.lexicon import FILLER
from medrel.normalization.doses.phrases import AMOUNTS, TIMINGS, Phrase, split_phrases
from medrel.normalization.doses.words import DRUG, END, SUSPECT, UNKNOWN

FACTS = AMOUNTS | TIMINGS | {"prn", "route", "form", "duration", "doses", "single", "both_sides"}
FACTS |= {"divided", "dilution", "old_amount", "total", "clock"}
_SEPARATORS = {",", "and", "or"}
_GLUE = {FILLER, "take", "aside", "dose", "food", "each", "-", "(", ")", "/", *_SEPARATORS}
_GLUE |= {"a", "the", "of", "in", "at", "on", "by", "with", "as", "to", "from", "up", "up_to"}
_GLUE |= {"change", "was", "per", "length", "than"}
_MEASURED = AMOUNTS - {"count", "percent", "ratio"}
_REPEATING = {"times", "interval", "daily", "time"}


class Surroundings(NamedTuple):
    """The text on either side of a drug, as far as another drug or a limit."""

    before: str
    after: str
    linked_before: int
    """Where in `before` the first linked span starts; its length if there is none."""
    linked_after: int
    """Where in `after` the last linked span ends; 0 if there is none."""
    follows_drug: bool
    precedes_drug: bool


class Passage(NamedTuple):
    """A drug's prescription."""

    phrases: list[Phrase]
    """Those before the drug's name, then those after it."""
    lead: list[Phrase]
    """The rest of the clause before them."""
    is_whole: bool
    """Nothing nearby adds to it or changes it."""


def find_passage(around: Surroundings) -> Passage:
    lead, before = _split_before(around)
    after, rest = _split_after(around)
    sentence, following = _sentences(rest)
    if around.precedes_drug:
        # What leads into the next drug's name is that drug's.
        if len(sentence) == len(rest):
            sentence = _without_lead_in(sentence)
        elif len(sentence) + len(following) + 1 == len(rest):
            following = []
    sentence = _until_a_drug(_without_limits(sentence))
    following = _until_a_drug(_without_limits(following))
    kinds = [phrase.kind for phrase in sentence]
    # `For pain as needed`, but not `and follow up as needed`.
    if "prn" in kinds:
        place = kinds.index("prn")
        if not {*_SEPARATORS, "change", "then"} & set(kinds[: max(0, place - 1)]):
            after.append(sentence.pop(place))
    if before and before[-1].kind in ("on", "after") and _MEASURED & {p.kind for p in before}:
        lead, before = [*lead, *before], []  # `gaining 28 g a day on`
    changed = _is_changed_by(lead, around) or _goes_on(sentence) or _is_revised_in(following)
    return Passage([*before, *_without_limits(after)], lead, not changed)


def _split_before(around: Surroundings) -> tuple[list[Phrase], list[Phrase]]:
    """The clause that leads up to the prescription, and its part before the drug's name."""
    phrases = split_phrases(around.before)
    linked = sum(phrase.end <= around.linked_before for phrase in phrases)
    on_line = around.before.rfind("\n") + 1
    if around.follows_drug and phrases and phrases[-1].kind != "of":
        # The lines above are the previous drug's, whatever the model linked.
        linked = max(linked, sum(phrase.start < on_line for phrase in phrases))
    start = place = linked
    while place and _may_precede(phrases[place - 1]) and phrases[place - 1].start >= on_line:
        place -= 1
        if phrases[place].kind in FACTS:
            start = place
    opening = _start_of_clause(phrases[:start])
    is_first = not any(phrase.kind in (END, *_SEPARATORS) for phrase in phrases[:start])
    if around.follows_drug and is_first and not on_line:
        # Nothing parts these words from the previous drug, so they are its own.
        is_ours = linked < len(phrases) and phrases[-1].kind == "of"
        return [], phrases[linked:] if is_ours else []
    line = [phrase for phrase in phrases[opening:start] if phrase.start >= on_line]
    return line, phrases[start:]


def _may_precede(phrase: Phrase) -> bool:
    if phrase.kind in ("bare_time", "weekdays", "duration", "percent"):
        return False
    return phrase.kind in FACTS or phrase.kind in (FILLER, "of", "a", "the", "dose")


def _split_after(around: Surroundings) -> tuple[list[Phrase], list[Phrase]]:
    """The prescription's part after the drug's name, and all that follows it."""
    phrases = _without_supply(_with_lines(split_phrases(around.after), around.after))
    end = place = sum(phrase.start < around.linked_after for phrase in phrases)
    linked = end
    while place < len(phrases):
        kind, next_kind = phrases[place].kind, _kind_at(phrases, place + 1)
        if kind in FACTS:
            if next_kind in (UNKNOWN, SUSPECT, DRUG) and _describes_a_noun(phrases, place):
                break
            end = place + 1
        elif kind not in _GLUE and not (kind == END and next_kind == "take"):
            break
        place += 1
    if around.precedes_drug and place == len(phrases):
        opening = _start_of_clause(phrases, or_line=True)
        joined = opening and phrases[opening - 1].kind in ("and", "or")
        if opening and (opening >= linked or joined):
            end = min(end, opening)
    while _kind_at(phrases, end) in (")", "each"):
        end += 1
    return phrases[:end], phrases[end:]


def _describes_a_noun(phrases: list[Phrase], place: int) -> bool:
    """Whether a phrase describes something other than the drug.

    `, daily weights`, `for morning stiffness`, `, 2 refills`.
    """
    kind = phrases[place].kind
    opens = phrases[place].words[0].starts_line or _kind_at(phrases, place - 1) in _SEPARATORS
    return kind in ("bare_time", "count") or (opens and kind in ("daily", "interval"))


def _with_lines(phrases: list[Phrase], text: str) -> list[Phrase]:
    """End the sentence where a line starts with a capital, and read the UK's ON as `at night`."""
    result = []
    for place, phrase in enumerate(phrases):
        word = phrase.words[0]
        if word.starts_line and phrase.kind not in FACTS and not text[word.start].islower():
            if phrase.kind not in (END, "(", "and", "then", "for", "varies"):
                result.append(Phrase(END, [word._replace(end=word.start)], ". "))
        elif phrase.kind == "on" and _kind_at(phrases, place - 1) in ("mass", "route", "form"):
            following = phrases[place + 1] if place + 1 < len(phrases) else None
            closes = following and following.kind in (END, ",", ")", "prn", "for", "duration")
            if closes or text[word.start : word.end + 1].rstrip("\r\n") == "ON":
                phrase = Phrase("time", [word._replace(name="nightly")], "nightly ")
        result.append(phrase)
    return result


def _kind_at(phrases: list[Phrase], place: int) -> str:
    return phrases[place].kind if 0 <= place < len(phrases) else ""


def _start_of_clause(phrases: list[Phrase], or_line: bool = False) -> int:
    """Where the last clause of `phrases` starts."""
    for place in range(len(phrases), 0, -1):
        if phrases[place - 1].kind in (END, *_SEPARATORS):
            return place
        if or_line and phrases[place - 1].words[0].starts_line:
            return place - 1
    return 0


def _without_lead_in(sentence: list[Phrase]) -> list[Phrase]:
    """Leave out `and 40 mg of` at the end, but not `then 20 mg daily with`."""
    start = len(sentence)
    while start and _may_precede(sentence[start - 1]):
        start -= 1
    kinds = [phrase.kind for phrase in sentence[start:]]
    is_a_step = not _MEASURED.isdisjoint(kinds) and kinds[-1] in TIMINGS
    is_own = is_a_step or _kind_at(sentence, start - 1) in ("then", "to")
    return sentence if is_own else sentence[:start]


def _sentences(phrases: list[Phrase]) -> tuple[list[Phrase], list[Phrase]]:
    """The rest of this sentence, and the next."""
    ends = [place for place, phrase in enumerate(phrases) if phrase.kind == END]
    first, second = [*ends, len(phrases), len(phrases)][:2]
    return phrases[:first], phrases[first + 1 : second]


def _without_supply(phrases: list[Phrase]) -> list[Phrase]:
    """Leave out how much is dispensed: `#30 tablets`, `2 refills`."""
    supply = set()
    for place, phrase in enumerate(phrases):
        if phrase.kind == "supply":
            number = place + 1
            while _kind_at(phrases, number) in (FILLER, "supply"):
                number += 1
            is_counted = _kind_at(phrases, place - 1) == "count" and place - 1 not in supply
            if phrase.words[0].end - phrase.start > 1 and is_counted:
                supply |= {place - 1, place}
            elif _kind_at(phrases, number) in ("count", "volume"):
                if phrases[number].numbers[0] in (2, 3) and phrase.end - phrase.start == 1:
                    continue  # `#2` may be the number taken.
                supply.update(range(place, number + 1 + (_kind_at(phrases, number + 1) == "form")))
        elif phrase.kind == "count" and phrase.numbers[0] > LARGEST_COUNT:
            supply.update(_closing_quantity(phrases, place))
    return [phrase for place, phrase in enumerate(phrases) if place not in supply]


def _closing_quantity(phrases: list[Phrase], place: int) -> range:
    """The places of a pack size and refills that end an order: `daily | 90 tablet | 3`."""
    end = place + 1
    while _kind_at(phrases, end) in ("form", ",", "count") and not _starts_line(phrases[end]):
        end += 1
    is_last = _kind_at(phrases, end) in ("", END, "supply") or _starts_line(phrases[end])
    is_timed = any(phrase.kind in TIMINGS for phrase in phrases[:place])
    follows = _kind_at(phrases, place - 1) in (",", END, ")", "duration", *TIMINGS)
    return range(place, end if is_last and is_timed and follows else place)


def _starts_line(phrase: Phrase) -> bool:
    return phrase.words[0].starts_line


def _without_limits(phrases: list[Phrase]) -> list[Phrase]:
    """Leave out the most that is allowed: `max 3 g a day`."""
    kept, skipping = [], False
    for phrase in phrases:
        ends_limit = phrase.kind in (END, ",", ")", "take", "then", "varies", "prn", "and")
        skipping = phrase.kind == "limit" or (skipping and not ends_limit)
        if not skipping:
            kept.append(phrase)
    return kept


def _until_a_drug(phrases: list[Phrase]) -> list[Phrase]:
    """Stop at a drug that the model missed."""
    for place, phrase in enumerate(phrases):
        opens = phrase.words[0].starts_line or _kind_at(phrases, place - 1) in ("", ",", "and")
        if phrase.kind == DRUG and opens:
            return phrases[:place]
    return phrases


def _is_changed_by(lead: list[Phrase], around: Surroundings) -> bool:
    kinds = [phrase.kind for phrase in lead]
    if "varies" in kinds or kinds[-1:] in (["by"], ["stray"], ["than"]):
        return True
    if "limit" in kinds[-3:] and kinds[-1] != "on":
        return True
    if "up_to" in kinds[-2:] and "change" not in kinds:
        return True
    repeats = any(p.kind in ("times", "interval") or "every" in p.text for p in lead)
    return repeats and not around.follows_drug


def _goes_on(sentence: list[Phrase]) -> bool:
    """Whether the rest of the sentence has more to say about how much or how often."""
    changing = False
    for place, phrase in enumerate(sentence):
        kind, previous = phrase.kind, _kind_at(sentence, place - 1)
        if kind in _MEASURED or kind in _REPEATING or kind in ("varies", "prn", "divided"):
            return True
        if kind == "weekdays" and (place < 2 or len(phrase.words) > 2 or "every" in phrase.text):
            return True
        if kind == "stray" and (place == 0 or phrase.text in ("every ", "days ", "twice ", "kg ")):
            return True
        if (kind in ("if", "off") and place == 0) or (previous == "each" and place < 3):
            return True
        if kind == "off" and previous in ("length", "count", "duration", "stray"):
            return True
        if _is_a_count(sentence, place) or (changing and kind in ("count", "dose")):
            return True
        changing = changing or kind in ("change", "then", "->")
    return False


def _is_revised_in(sentence: list[Phrase]) -> bool:
    """Whether the next sentence, which names no drug, gives another dose."""
    kinds = [phrase.kind for phrase in sentence]
    if "mass" in kinds or any(_is_a_count(sentence, place) for place in range(len(kinds))):
        return True
    if {"varies", "prn"} & set(kinds[:3]):
        return True
    said = [kind for kind in kinds if kind != FILLER]
    if ("take", "times") in pairwise(said):
        return True
    changes = [place for place, kind in enumerate(kinds) if kind in ("change", "then")]
    return bool(changes) and bool({*_REPEATING, "to", "dose"} & set(kinds[changes[0] :][:4]))


def _is_a_count(phrases: list[Phrase], place: int) -> bool:
    """Whether a phrase counts doses, as `2 tablets` and `in half` do. Not every number does."""
    phrase = phrases[place]
    return phrase.kind == "count" and (
        _kind_at(phrases, place + 1) == "form"
        or _kind_at(phrases, place - 1) == "take"
        or (phrase.words[0].spelled_out and phrase.numbers[0] < 1)
    )
