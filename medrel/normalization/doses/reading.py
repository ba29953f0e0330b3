"""Working out a prescription from the phrases around a drug."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from medrel.normalization.doses.amounts import MEASURES, is_same, read_amount, read_rate, scaled
from medrel.normalization.doses.passage import Passage, Surroundings, find_passage
from medrel.normalization.doses.phrases import AMOUNTS, TIMINGS, Phrase
from medrel.normalization.doses.records import ROUTES, Prescription, Quantity, Route, Schedule
from medrel.normalization.doses.schedules import (
    DAYS,
    doses_a_day,
    read_duration,
    read_schedule,
    times_of_day,
)
from medrel.normalization.doses.words import DRUG, END, SUSPECT, UNKNOWN

_UNSETTLING = {"varies", "then", "limit", "->", "from", "off", "not", "if", "more"}
_UNSETTLING |= {DRUG, "length", "supply"}
_MOST_DOSES = 8  # in a day
_HABITUAL = {"every", "each", "nightly", "a", "per"}
# `Was given` and `took` may tell of a prescription, so they count only beside an hour of the clock.
_GAVE = re.compile(r"\b(?:gave|got|received|administered) [^.,;\n]{0,20}\Z", re.IGNORECASE)
_ONE_DAY = re.compile(r" (?:last night|today|tonight|yesterday|tomorrow)\b", re.IGNORECASE)
_BESIDE_AN_HOUR = re.compile(
    r"\b(?:given|gave|got|took|received|administered|was|last|today|tonight|yesterday|tomorrow)\b",
    re.IGNORECASE,
)
_ROUTE_WORDS = {
    **{"skin": "subcutaneous", "every": "subcutaneous", "tongue": "sublingual"},
    **{"nostril": "nasal"},
}


@lru_cache(maxsize=4096)
def read_prescription(around: Surroundings, is_combination: bool) -> Prescription:
    passage = find_passage(around)
    phrases = _without_workings(_with_uk_durations(passage.phrases))
    known = Prescription(as_needed=any(p.kind == "prn" for p in phrases), route=_route(phrases))
    current = _current(passage._replace(phrases=phrases))
    if not passage.is_whole or current is None or not _is_understood(current, known.as_needed):
        return known
    if is_combination:  # 5-10 mg is the strength of each ingredient, not a range.
        current = [p._replace(kind="ratio") if _is_dashed(p) else p for p in current]
    durations = {read_duration(phrase) for phrase in current if phrase.kind == "duration"}
    if len(durations) > 1:
        return known
    known = replace(known, rate=read_rate(current), duration=next(iter(durations), None))
    amount, schedule, daily = _doses(current)
    known = replace(known, amount=amount, schedule=schedule)
    if schedule and (most := doses_a_day(schedule)[1]) < 1:
        known = replace(known, days_between_doses=round(1 / most, 4))
    if not (daily and schedule and daily.unit in MEASURES) or known.as_needed:
        return known
    # So wide a range of insulin is a sliding scale.
    is_a_scale = amount and amount.unit == "units" and (amount.maximum or 0) > 2 * amount.value
    if is_a_scale or _is_one_occasion(current, around):
        return known
    if _is_under_a_day(current, known.duration, schedule):
        return known
    return replace(
        known,
        daily_dose=_rounded(daily.value),
        daily_dose_max=daily.maximum and _rounded(daily.maximum),
        daily_dose_unit=daily.unit,
    )


def _doses(phrases: list[Phrase]) -> tuple[Quantity | None, Schedule | None, Quantity | None]:
    """One dose, the schedule and the day's total."""
    if any(phrase.kind == "divided" for phrase in phrases):
        return None, *_divided(phrases)
    steps = _steps(phrases)
    if len(steps) > 1 and all(_has(step, TIMINGS) for step in steps):
        return _through_the_day(steps, phrases)
    if len(steps) > 2:
        return None, None, None
    schedule = read_schedule(phrases)
    amount = read_amount(steps[0]) if len(steps) == 2 else None
    if amount and amount.unit in MEASURES:
        # An amount after the timing may only repeat the dose or give the day's total.
        again = read_amount(steps[1])
        daily = scaled(amount, *doses_a_day(schedule)) if schedule else amount
        if not (again and (is_same(again, amount) or is_same(again, daily))):
            one_of_them = again is not None and (again.value, again.maximum) == (1, None)
            amount = amount if one_of_them and again and again.unit not in MEASURES else None
    else:
        amount = read_amount(phrases)
        if len(steps) == 2 and amount and schedule and doses_a_day(schedule) != (1, 1):
            amount = None if _has(steps[1], {"total"}) else amount
    if amount and schedule and _is_a_total(phrases) and doses_a_day(schedule) != (1, 1):
        return None, schedule, None
    return amount, schedule, scaled(amount, *doses_a_day(schedule)) if amount and schedule else None


def _is_a_total(phrases: list[Phrase]) -> bool:
    """Whether the only amount is `a total of`, which may be of one dose or of the day."""
    return _has(phrases, {"total"}) and sum(phrase.kind in AMOUNTS for phrase in phrases) == 1


def _steps(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Split before each amount that follows an amount and its timing."""
    steps: list[list[Phrase]] = [[]]
    has_amount = is_timed = False
    for phrase in phrases:
        if phrase.kind in AMOUNTS:
            if is_timed:
                bracket = [steps[-1].pop()] if steps[-1][-1].kind == "(" else []
                steps.append(bracket)
            has_amount, is_timed = True, False
        is_timed = is_timed or (has_amount and phrase.kind in TIMINGS)
        steps[-1].append(phrase)
    return steps


def _through_the_day(
    steps: list[list[Phrase]], phrases: list[Phrase]
) -> tuple[Quantity | None, Schedule | None, Quantity | None]:
    """Add up `20 units in the morning and 10 units at night`."""
    amounts = [read_amount(steps[0]), *(read_amount(step, steps[0]) for step in steps[1:])]
    schedules = [read_schedule(step) for step in steps]
    doses = [
        scaled(amount, *doses_a_day(schedule))
        for amount, schedule in zip(amounts, schedules, strict=True)
        if amount and schedule and schedule.period_unit == "d" and schedule.period == 1
    ]
    nothing = None, None, None
    if len(doses) < len(steps) or len({dose.unit for dose in doses}) > 1:
        return nothing
    if _has(phrases, {"or", "to", "change", END}):
        return nothing
    # Each step must name its own times, or the second may repeat or replace the first.
    parts = [
        [part for _, part in times_of_day(step) or ()] + ["meals"] * _has(step, {"meals"})
        for step in steps
    ]
    named = [part for step in parts for part in step]
    repeated = len(steps) == 2 and parts[1] == ["NIGHT"] and _has(steps[0][-2:], {"and"})
    if len(set(named)) < len(named) or not (all(parts) or (repeated and _has(steps[0], {"times"}))):
        return nothing
    schedule = Schedule(
        sum(one.frequency for one in schedules if one),
        1,
        "d",
        when=tuple(code for one in schedules if one and all(parts) for code in one.when),
    )
    least = sum(dose.value for dose in doses)
    most = sum(dose.maximum or dose.value for dose in doses)
    amount = amounts[0] if len(set(amounts)) == 1 else None
    return amount, schedule, scaled(Quantity(1, None, doses[0].unit), least, most)


def _divided(phrases: list[Phrase]) -> tuple[Schedule | None, Quantity | None]:
    """The schedule and the day's total, from wording such as `1 g daily in two divided doses`."""
    repetitions = [phrase for phrase in phrases if phrase.kind in TIMINGS - {"daily"}]
    counts = [n for phrase in phrases if phrase.kind == "divided" for n in phrase.numbers]
    if not _has(phrases, {"daily"}) or _has(phrases, {"count"}):
        return None, None
    schedule = read_schedule(repetitions) if repetitions else Schedule(1, 1, "d")
    if schedule is None or doses_a_day(schedule)[0] < 1:
        return None, None
    if counts and not repetitions and counts[0] in range(2, 7):
        schedule = Schedule(int(counts[0]), 1, "d")
    return schedule, read_amount(phrases)


def _current(passage: Passage) -> list[Phrase] | None:
    """The phrases without the old dose in `from 50 mg to 100 mg`. None if a change is unclear."""
    phrases = passage.phrases
    kinds = [phrase.kind for phrase in phrases]
    first = next((place for place, kind in enumerate(kinds) if kind in AMOUNTS), len(kinds))
    earlier = [*(phrase.kind for phrase in passage.lead), *kinds[:first]]
    changes = "change" in earlier or "up" in earlier
    if "old_amount" in kinds:
        place = kinds.index("old_amount")
        is_clear = place < first and (changes or "->" in phrases[place].text)
        return phrases[place + 1 :] if is_clear else None
    olds = (n for n, (a, b) in enumerate(pairwise(kinds)) if a in ("from", "was") and b in AMOUNTS)
    old = next(olds, None)
    if old is not None and old > first:  # 20 mg daily, up from 10 mg
        rest = kinds[old:]
        if "to" in rest or sum(kind in AMOUNTS for kind in rest) != 1:
            return None
        return [phrase for phrase in phrases[:old] if phrase.kind != "change"]
    if old is not None and kinds[old] == "from" and old + 1 == first:
        if not changes or "to" not in kinds[first:]:
            return None
        return phrases[kinds.index("to", first) + 1 :]
    leads_on = any(a == "to" and b in AMOUNTS | TIMINGS for a, b in pairwise(kinds[first:]))
    if "change" in kinds[first:] or leads_on or earlier[-1:] == ["by"]:
        return None
    # `Increase to 10-20 mg` is a range, but `increase 10 to 20 mg` is a change.
    is_range = first < len(kinds) and len(phrases[first].numbers) > 1 and kinds[first] == "mass"
    if changes and is_range and earlier[-1] not in ("to", "up_to"):
        return None
    if earlier[-1:] == ["up_to"] and "change" in earlier:
        return phrases[first:]
    return phrases


def _is_understood(phrases: list[Phrase], as_needed: bool) -> bool:
    """Whether every word that could bear on the dose has been read."""
    kinds = [phrase.kind for phrase in phrases]
    facts = [place for place, kind in enumerate(kinds) if kind in AMOUNTS or kind in TIMINGS]
    if ("length", "off") in pairwise(kinds) or (UNKNOWN, "bare_time") in pairwise(kinds):
        return False  # `2 weeks off`, `this morning`
    if ("under", "mass") in pairwise(kinds):
        return False
    if "varies" in kinds or ("up_to" in kinds and not as_needed):
        return False
    if not facts:
        return True
    for place in range(max(0, facts[0] - 1), facts[-1] + 1):
        kind = kinds[place]
        if kind in ("stray", "than", SUSPECT) or (kind in _UNSETTLING and place >= facts[0]):
            return False
        # Another subject, or another drug that the model missed; or `in each ear`.
        if kind in (UNKNOWN, "route", "form") and place > facts[0]:
            opens = kind == UNKNOWN and kinds[place - 1] in (",", "and", END)
            if opens or kinds[place - 1] in ("each", "both"):
                return False
        # `2 weekly` is two tablets a week, or in the UK every two weeks.
        after_count = place and kinds[place - 1] == "count" and phrases[place - 1].numbers != [1]
        if after_count and phrases[place].text in ("weekly ", "monthly "):
            return False
    ending = kinds[facts[-1] + 1 :]
    if "each" in ending and kinds[facts[-1]] in TIMINGS:
        return False
    return not {"stray", "then"} & set(ending) and (as_needed or ending[:1] != ["if"])


def _is_under_a_day(phrases: list[Phrase], duration: Quantity | None, schedule: Schedule) -> bool:
    """Whether the course is one dose, or ends before a day's doses are taken."""
    doses = [phrase.numbers[0] for phrase in phrases if phrase.kind == "doses"]
    if _has(phrases, {"single"}) or any(n < max(2, doses_a_day(schedule)[1]) for n in doses):
        return True
    if doses_a_day(schedule)[1] > _MOST_DOSES:  # repeated only until it works
        return True
    return duration is not None and duration.value * DAYS[duration.unit] < 1


def _is_one_occasion(phrases: list[Phrase], around: Surroundings) -> bool:
    """Whether a time of day says when a dose was given, and not when it is due each day."""
    timings = [phrase for phrase in phrases if phrase.kind in TIMINGS]
    names = {name for phrase in timings for name in phrase.text.split()}
    if _has(phrases, {"duration", *TIMINGS} - {"time", "bare_time"}) or names & _HABITUAL:
        return False
    if all(phrase.numbers for phrase in timings):
        return bool(_BESIDE_AN_HOUR.search(around.before + " " + around.after))
    return bool(_GAVE.search(around.before) or _ONE_DAY.match(around.after, timings[-1].end))


def _without_workings(phrases: list[Phrase]) -> list[Phrase]:
    """Leave out the dose by weight in `80 mg (1 mg/kg)` and `1 mg/kg (80 mg)`."""
    kinds = [phrase.kind for phrase in phrases]
    if "opaque" not in kinds or "mass" not in kinds:
        return phrases
    place = kinds.index("opaque")
    if kinds[place : place + 4] == ["opaque", "(", "mass", ")"]:
        return [*phrases[:place], phrases[place + 2], *phrases[place + 4 :]]
    end = place + 1 + (kinds[place + 1 : place + 2] == ["daily"])
    if kinds.index("mass") < place and [kinds[place - 1], *kinds[end : end + 1]] == ["(", ")"]:
        return [*phrases[: place - 1], *phrases[end + 1 :]]
    return phrases


def _with_uk_durations(phrases: list[Phrase]) -> list[Phrase]:
    """The phrases, with a `5/7` after the timing read as five days."""
    result, is_timed = [], False
    for phrase in phrases:
        is_timed = is_timed or phrase.kind in TIMINGS
        is_duration = is_timed and phrase.text == "# / # " and read_duration(phrase)
        result.append(phrase._replace(kind="duration") if is_duration else phrase)
    return result


def _route(phrases: list[Phrase]) -> Route | None:
    words = [phrase.words[-1].name for phrase in phrases if phrase.kind in ("route", "both_sides")]
    names = {_ROUTE_WORDS.get(word, word) for word in words}
    if len(names) == 2 and names & {"sublingual", "respiratory", "enteral"}:
        names.discard("oral")  # `inhale by mouth`, `oral solution via G-tube`
    return ROUTES.get(names.pop()) if len(names) == 1 else None


def _is_dashed(phrase: Phrase) -> bool:
    return phrase.kind == "mass" and "-" in phrase.text and len(phrase.numbers) > 1


def _has(phrases: list[Phrase], kinds: set[str]) -> bool:
    return any(phrase.kind in kinds for phrase in phrases)


def _rounded(dose: float) -> float:
    """Four decimals, or for a tiny dose four figures."""
    return round(dose, 4) if dose >= 0.1 else float(f"{dose:.4g}")
