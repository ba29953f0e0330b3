"""A note's drug mentions as steps in a patient's history: in order of time, and with context."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from medrel.document import Span
from medrel.normalization.doses import Quantity
from medrel.normalization.qualifiers import SALTS
from medrel.outputs.findings import Findings, Medication
from medrel.outputs.table_records import joined
from medrel.text.sections import headings

_DAYS = {"d": 1, "wk": 7, "mo": 30, "a": 365}
_REACH = 160
_VERB = r"\b(?:(?:re)?start(?! of)|begin|add|resume|continue|(?:switch|chang)(?:e|ed|ing)? to)\b"
_ORDERED = re.compile(rf"(?i){_VERB}(?:(?:[^.\n]|\.\S)*|[^\n.:]{{0,40}}:[^:]*)\Z")
_GOES_ON = re.compile(r"(?i)\b(?:re-?(?:start|sum|challeng|introduc|tri)|continu|back on|again)")
_REFERS_BACK = re.compile(r"(?i)\b(?:the|his|her|their|your|stop|hold|discontinue|continue) \Z")
_NEXT_ITEM = re.compile(r"(?i)[ \t.,;]*(?:and|plus|\+|\r?\n[ \t]*(?:[-*•]|\d+[.)])?)?[ \t]*")
_EARLIER = r"(?:home|admission|pre-?admission|outpatient|prior to admission|pta)"
_EARLIER_LIST = re.compile(
    rf"(?i)\b(?:{_EARLIER} med(?:ication)?s|med(?:ication)?s?(?: list)? "
    r"(?:on|at|before|prior to) (?:admission|arrival|home|(?:the )?start of (?:the )?visit))\b"
)
_BLANK_LINE = re.compile(r"\S[ \t\r]*\n[ \t\r]*\n")
_ON_SKIN = re.compile(r"(?i)\b(?:cream|ointment|lotion|shampoo|topical)")
_SAME_ROUTE = {"sublingual": "oral", "transdermal": None}
_RELEASES = dict.fromkeys(("er", "xl", "xr", "sr", "cr", "la", "extended"), "er") | {"ir": "ir"}


class Dose(NamedTuple):
    daily_dose: float | None = None
    daily_dose_max: float | None = None
    daily_dose_unit: str | None = None
    as_needed: bool | None = None
    days_between_doses: float | None = None
    frequency: str | None = None


class Step(NamedTuple):
    """What one mention says of a drug, as values that JSON can hold."""

    note_id: str
    entity_id: str
    day: str
    words: str
    ingredients: list[str]
    status: str | None
    sentence: str
    reasons: list[str]
    events: list[str]
    dose: Dose
    dose_terms: list[str]
    """What an active mention says of the dose, in a form that can be compared."""
    has_dosing: bool
    amount: str | None
    """One dose."""
    course_end: str | None
    route: str | None
    """`systemic` where only a daily dose in mg shows it."""
    variant: list[str]
    """The salt and the release in its name."""
    is_ordered: bool
    """Whether the note says to start or continue it, and does not just list it."""
    is_extra: bool
    """Whether it is taken besides the mention before it, as an evening or a rescue dose is."""
    is_aside: bool
    """Whether it only names the cause of an event, which restarts nothing."""

    @classmethod
    def from_json(cls, stored: str) -> "Step":
        """The step that `json.dumps` wrote."""
        values, dose = json.loads(stored), cls._fields.index("dose")
        values[dose] = Dose(*values[dose])
        return cls(*values)

    @property
    def keys(self) -> list[str]:
        """What it shares with other mentions of the same drug: its ingredients, or its name."""
        return self.ingredients or [self.words.lower()]


def steps(findings: Findings, day: date) -> Iterator[Step]:
    """The patient's own drugs. A list from before the visit is first, wherever it is printed."""
    drugs = [drug for drug in findings.medications.values() if drug.status != "other"]
    earlier = _earlier_lists(findings.quoter.text) if drugs else []
    later = []
    for previous, drug in zip([None, *drugs], drugs, strict=False):
        start = findings.extent(drug.entity)[0]
        lead = findings.quoter.text[max(start - _REACH, 0) : start]
        if not drug.name.ingredients and drug.was_taken and _REFERS_BACK.search(lead[-13:]):
            drug = replace(drug, name=_referent(findings, drug, drugs).name)
        is_extra = previous is not None and _is_extra(findings, previous, drug)
        step = _step(findings, drug, day, bool(_ORDERED.search(lead)), is_extra)
        is_listed = step.status == "active" and any(a <= start < b for a, b in earlier)
        if is_listed and not step.is_ordered and not _GOES_ON.search(step.sentence):
            yield step
        else:
            later.append(step)
    yield from later


def _last_day(start: date, course: Quantity | None) -> date | None:
    """The end of a stated course."""
    if course is not None:
        with suppress(OverflowError):
            days = round(course.value * _DAYS.get(course.unit, 0))
            return start + timedelta(max(days - 1, 0))
    return None


def _step(
    findings: Findings, drug: Medication, day: date, is_ordered: bool, is_extra: bool
) -> Step:
    sentence, amount = findings.quoter.sentence(drug.entity), drug.prescription.amount
    end = _last_day(day, findings.course(drug))
    words = re.findall("[a-z]+", drug.words.lower())
    has_dosing = bool(drug.dosing)
    return Step(
        note_id=findings.note.id,
        entity_id=drug.entity.id,
        day=day.isoformat(),
        words=drug.words,
        ingredients=list(drug.name.ingredients),
        status=drug.status,
        sentence=sentence,
        reasons=[findings.described(reason) for reason in drug.parts.get("reason", ())],
        events=[findings.described(event) for event in drug.events],
        dose=_dose(findings, drug),
        dose_terms=_dose_terms(findings, drug),
        has_dosing=has_dosing,
        amount=f"{amount.value} {amount.unit}" if amount and amount.ucum else None,
        course_end=end.isoformat() if end else None,
        route=_route(findings, drug),
        variant=[_RELEASES.get(w, w[:4]) for w in words if w in SALTS or w in _RELEASES],
        is_ordered=is_ordered,
        is_extra=is_extra,
        is_aside=bool(drug.events) and not (has_dosing or is_ordered or _GOES_ON.search(sentence)),
    )


def _earlier_lists(text: str) -> list[Span]:
    """Where the note lists what was taken before the visit: up to a blank line or a heading."""
    if not _EARLIER_LIST.search(text):
        return []
    found, lists = list(headings(text)), []
    for (start, end), (limit, _) in zip(found, [*found[1:], (len(text), 0)], strict=False):
        if _EARLIER_LIST.fullmatch(text[start:end].strip()):
            blank = _BLANK_LINE.search(text, end + 1, limit)
            lists.append((end, blank.end() if blank else limit))
    return lists


def _referent(findings: Findings, mention: Medication, drugs: list[Medication]) -> Medication:
    """The drug that "the statin" stands for, if the note leaves one choice. Else the mention."""
    classes = set(mention.name.classes)
    if not classes or mention.words.lower().endswith("s"):
        return mention
    members = [
        drug
        for drug in drugs
        if drug.status in ("active", "stopped")
        and drug.name.ingredients
        and classes <= set(drug.name.classes)
        and not ("aspirin" in drug.name.ingredients and "NSAID" in classes)  # Nobody calls it one.
    ]

    def is_new(drug: Medication) -> bool:
        start = findings.extent(drug.entity)[0]
        order = _ORDERED.search(findings.quoter.text, max(start - _REACH, 0), start)
        return order is not None and not order[0].lower().startswith("continue")

    # A drug that the note starts, or names only later as active, may be the replacement.
    choices = [d for d in members if d.entity.start < mention.entity.start and not is_new(d)]
    choices = choices or [drug for drug in members if drug.status == "stopped"]
    names = {drug.name.ingredients for drug in choices}
    return choices[0] if len(names) == 1 and len(names.pop()) == 1 else mention


def _is_extra(findings: Findings, first: Medication, second: Medication) -> bool:
    """Whether neighbours in a list are one drug at different times, not a dose and its change."""
    if first.keys != second.keys or first.status != "active" or not first.dosing:
        return False
    one, other = first.prescription, second.prescription
    a, b = one.schedule, other.schedule
    if a and b:
        is_apart = bool((a.when and b.when and a.when != b.when) or a.days_of_week)
    else:  # Where a sentence has both, neither is given a schedule.
        is_apart = a is b and "frequency" in first.parts
    if not (is_apart or one.as_needed != other.as_needed) or "frequency" not in second.parts:
        return False
    start = findings.extent(second.entity)[0]
    ends = (findings.extent(part)[1] for parts in first.parts.values() for part in parts)
    end = max((end for end in ends if end <= start), default=0)
    return bool(_NEXT_ITEM.fullmatch(findings.quoter.text[end:start].replace(" scheduled", "")))


def _route(findings: Findings, drug: Medication) -> str | None:
    taken = drug.prescription
    if taken.route is not None:
        return _SAME_ROUTE.get(taken.route.name, taken.route.name)
    forms = map(findings.quoter.words, drug.parts.get("form", ()))
    if any(map(_ON_SKIN.search, [drug.words, *forms])):
        return "topical"
    return "systemic" if taken.daily_dose_unit == "mg" else None


def _dose(findings: Findings, drug: Medication) -> Dose:
    taken = drug.prescription
    frequency = joined(dict.fromkeys(map(findings.quoter.words, drug.parts.get("frequency", ()))))
    timing = (drug.as_needed, taken.days_between_doses, frequency)
    if len(drug.name.ingredients) > 1:  # A combination's amount is not that of each ingredient.
        return Dose(None, None, None, *timing)
    return Dose(taken.daily_dose, taken.daily_dose_max, taken.daily_dose_unit, *timing)


def _dose_terms(findings: Findings, drug: Medication) -> list[str]:
    if drug.status != "active":
        return []
    taken = drug.prescription
    roles = ("strength", "dosage") if taken.schedule else ("strength", "dosage", "frequency")
    parts = (part for role in roles for part in drug.parts.get(role, ()))
    terms = ["".join(findings.quoter.words(part).lower().split()) for part in parts]
    if schedule := taken.schedule:
        terms.append(repr(replace(schedule, when=())))
    # A dose too doubtful to show may still have replaced the last one.
    return terms + ["as needed"] * taken.as_needed + ["doubtful"] * (not drug.is_whole)
