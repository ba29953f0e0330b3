"""How often a drug is taken, from a prescription's timings."""

from dataclasses import replace
from itertools import pairwise

from medrel.normalization.doses.phrases import TIMINGS, Phrase
from medrel.normalization.doses.records import Quantity, Schedule

DAYS = {"min": 1 / 1440, "h": 1 / 24, "d": 1.0, "wk": 7.0, "mo": 30.0, "a": 365.0}
_UNITS = {
    **{"min": "min", "hour": "h", "hourly": "h", "day": "d", "days": "d", "week": "wk"},
    **{"weekly": "wk", "month": "mo", "monthly": "mo", "year": "a", "yearly": "a"},
}
_UK_UNITS = {7.0: "d", 52.0: "wk", 12.0: "mo"}
_TIMES = {"once": 1, "daily": 1, "twice": 2, "bid": 2, "thrice": 3, "tid": 3, "qid": 4}
_USUAL_HOURS = {2, 3, 4, 6, 8, 12, 24, 48, 72}
_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WHEN = {
    **{"morning": "MORN", "am": "MORN", "noon": "NOON", "afternoon": "AFT", "evening": "EVE"},
    **{"pm": "EVE", "night": "NIGHT", "nightly": "NIGHT", "bedtime": "HS"},
    **{"breakfast": "CM", "lunch": "CD", "dinner": "CV"},
}
_MEAL_AT = {"MORN": "CM", "NOON": "CD", "EVE": "CV"}
_PART_OF_DAY = {"CM": "MORN", "CD": "NOON", "CV": "EVE", "HS": "NIGHT"}
_ONCE_A_DAY = Schedule(1, 1, "d")


def read_schedule(phrases: list[Phrase]) -> Schedule | None:
    """The one schedule that all the timings in `phrases` describe, if there is one."""
    timings = [phrase for phrase in phrases if phrase.kind in TIMINGS]
    stated = [_repetition(p) for p in timings if p.kind in ("times", "interval")]
    repetitions = [schedule for schedule in stated if schedule]
    times = times_of_day(phrases)
    if not timings or None in stated or times is None:
        return None
    if len({doses_a_day(schedule) for schedule in repetitions}) > 1:
        return None
    schedule = repetitions[0] if repetitions else None
    kinds = [phrase.kind for phrase in timings]
    fewest, most = doses_a_day(schedule or _ONCE_A_DAY)
    # `q8h daily` is q8h, but `daily, bid` may give the day's total.
    if "daily" in kinds and (fewest < 1 or (most > 1 and kinds[0] == "daily")):
        return None
    hours = [hour for phrase in phrases if phrase.kind == "clock" for hour in phrase.numbers]
    if hours and len(hours) != max(1, fewest):
        return None
    if "weekdays" in kinds:
        return _on_weekdays(timings, schedule, times)
    meals = [phrase for phrase in timings if phrase.kind == "meals"]
    if meals and times and not (timings[-2] is meals[-1] and times[0][1] == "NIGHT"):
        # `qAM ac` is one dose, before breakfast. Only bedtime adds to the three meals.
        if _is_joined(phrases, {"meals"}):
            return None
        meals = []
    when = (*(_relative_to_meal(meal, "C") for meal in meals), *(code for code, _ in times if code))
    count = len(times) + 3 * bool(meals)
    added = _is_joined(phrases, {"times", "interval", "daily"})
    if schedule is None:
        if "daily" in kinds and not times:
            count = 1
        elif added or (meals and not times and not _is_every_meal(meals[0], phrases)):
            return None
        return Schedule(count, 1, "d", when=when)
    one_more = count == fewest + 1 == 4 if meals else added and count == 1
    if one_more and fewest == most > 1 and when[-1:] == ("HS",):  # tid and at bedtime
        return Schedule(int(fewest) + 1, 1, "d", when=when if meals else ())
    if added or (times and count != max(1, fewest)):
        return None
    return replace(schedule, when=when)


def doses_a_day(schedule: Schedule) -> tuple[float, float]:
    """The fewest and the most."""
    days = DAYS[schedule.period_unit]
    fewest = schedule.frequency / ((schedule.period_max or schedule.period) * days)
    most = (schedule.frequency_max or schedule.frequency) / (schedule.period * days)
    return round(fewest, 12), round(most, 12)


def times_of_day(phrases: list[Phrase]) -> list[tuple[str, str]] | None:
    """Each time of day, as its FHIR code and its part of the day. None for a choice of times."""
    times: list[tuple[str, str]] = []
    between: list[str] = []
    for phrase in phrases:
        if phrase.kind not in ("time", "bare_time"):
            between.append(phrase.kind)
            continue
        code, part = _time_of_day(phrase)
        if times and {"or", "to"} & set(between):
            return None
        parts = {part, times[-1][1]} if times else set()
        # `Every night at bedtime` is one time; `in the evening and at bedtime` is two.
        same = parts in ({part}, {"EVE", "NIGHT"}) and "and" not in between
        if same and (code or times[-1][0]):
            times[-1] = code or times[-1][0], part
        elif code and (code, part) in times:
            return None
        else:
            times.append((code, part))
        between = []
    return times


def read_duration(phrase: Phrase) -> Quantity | None:
    """The length of a course, from `for 7 days` or, in the UK, `5/7`."""
    numbers = phrase.numbers or [1.0]
    if "/" in phrase.text:
        unit, numbers = _UK_UNITS.get(numbers[-1]), numbers[:1]
    else:
        unit = _UNITS.get(phrase.words[-1].name, "d")
    if not unit or not _is_rising(numbers):
        return None
    return Quantity(numbers[0], numbers[1] if len(numbers) > 1 else None, unit)


def _repetition(phrase: Phrase) -> Schedule | None:
    names = phrase.text.split()
    numbers = phrase.numbers
    if phrase.kind == "times":
        counts = [_TIMES[name] for name in names[:-1] if name in _TIMES] + numbers
        if names[-1] in ("bid", "tid", "qid"):
            counts.append(_TIMES[names[-1]])
        if not _is_rising(counts) or counts[-1] > 12 or any(count % 1 for count in counts):
            return None
        most = int(counts[1]) if len(counts) > 1 else None
        return Schedule(int(counts[0]), 1, _UNITS.get(names[-1], "d"), frequency_max=most)
    if "/" in names and len(numbers) == 2:  # every 2/52
        period = read_duration(phrase)
        return Schedule(1, period.value, period.unit) if period else None
    periods = numbers or [2 if "other" in names else 3 if "third" in names else 1]
    if not _is_rising(periods) or (names[-1] == "#" and not _USUAL_HOURS.issuperset(periods)):
        return None
    unit = "h" if names[-1] == "#" else _UNITS.get(names[-1], "d")
    return Schedule(1, periods[0], unit, period_max=periods[1] if len(periods) > 1 else None)


def _is_rising(numbers: list[float]) -> bool:
    return all(low < high for low, high in pairwise([0, *numbers]))


def _on_weekdays(
    timings: list[Phrase], schedule: Schedule | None, times: list[tuple[str, str]]
) -> Schedule | None:
    listed = [phrase for phrase in timings if phrase.kind == "weekdays"]
    names = listed[0].text.split()
    days = tuple(day for day in _WEEK if day in names)
    is_range = len(days) == 2 and "-" in names
    differ = any({*phrase.text.split()} & {*_WEEK} != {*days} for phrase in listed)
    if differ or len(times) > 1 or is_range or any(p.kind == "meals" for p in timings):
        return None
    weekly = Schedule(len(days), 1, "wk", when=tuple(c for c, _ in times if c), days_of_week=days)
    if schedule and doses_a_day(schedule) == doses_a_day(weekly):
        return weekly
    # One day, without `every`, is a date.
    repeats = len(days) > 1 or "every" in names or "each" in names
    return weekly if repeats and schedule in (None, _ONCE_A_DAY) else None


def _time_of_day(phrase: Phrase) -> tuple[str, str]:
    names = phrase.text.split()
    if phrase.numbers:
        hour = phrase.numbers[0] % 12 + 12 * (names[-1] == "pm")
        return "", "MORN" if hour < 12 else "NOON" if hour < 14 else "AFT" if hour < 17 else "EVE"
    code = next(_WHEN[name] for name in names if name in _WHEN)
    if "meal" in names:
        code = _MEAL_AT[code]
    part = _PART_OF_DAY.get(code, code)
    return (_relative_to_meal(phrase, code) if code[0] == "C" else code), part


def _relative_to_meal(phrase: Phrase, code: str) -> str:
    return ("A" if "before" in phrase.text else "P" if "after" in phrase.text else "") + code


def _is_every_meal(meals: Phrase, phrases: list[Phrase]) -> bool:
    """Whether a phrase means a dose at every meal.

    `With meals` may only mean with food, except for insulin.
    """
    if "meals" not in meals.text or "before" in meals.text:
        return True
    return any(phrase.kind == "mass" and "units" in phrase.text for phrase in phrases)


def _is_joined(phrases: list[Phrase], repeating: set[str]) -> bool:
    """Whether `and` or `or` joins one of some kinds to another timing: `tid and at bedtime`."""
    kinds = [p.kind for p in phrases if p.kind in TIMINGS or p.kind in ("and", "or")]
    return any(
        joiner in ("and", "or") and bool(repeating & {first, second})
        for first, joiner, second in zip(kinds, kinds[1:], kinds[2:], strict=False)
    )
