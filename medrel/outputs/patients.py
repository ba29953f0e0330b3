"""The patient table: a row per patient and ingredient, summing up all of their notes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from medrel.errors import MedrelError
from medrel.normalization.names import Normalizer
from medrel.outputs.dates import PatientColumns
from medrel.outputs.findings import Findings, Medication, overrides
from medrel.outputs.table_records import Column, Row, joined

COLUMNS = [
    *map(Column, ("person_id", "drug", "ingredient", "drug_class", "status")),
    Column("status_date", "date"),
    Column("status_sentence"),
    Column("allergy", "flag"),
    Column("daily_dose", "number"),
    Column("daily_dose_max", "number"),
    Column("daily_dose_unit"),
    Column("as_needed", "flag"),
    Column("days_between_doses", "number"),
    Column("frequency"),
    Column("dose_date", "date"),
    *map(Column, ("reason", "ade", "stopped_for")),
    Column("first_date", "date"),
    Column("last_date", "date"),
    Column("note_ids"),
]


class _Dose(NamedTuple):
    daily_dose: float | None = None
    daily_dose_max: float | None = None
    daily_dose_unit: str | None = None
    as_needed: bool | None = None
    days_between_doses: float | None = None
    frequency: str | None = None


class _Mention(NamedTuple):
    """What one mention adds to a row."""

    note_id: str
    day: str
    words: str
    status: str | None
    sentence: str
    dose: _Dose
    dose_terms: list[str]
    reasons: list[str]
    events: list[str]


def patient_rows(
    notes: Iterable[Findings], columns: PatientColumns, normalizer: Normalizer
) -> Iterator[Row]:
    """The rows, by patient and drug. Mentions are sorted on disk, so memory holds one row."""
    # SQLite keeps a database with no name in a private file, which it unlinks at once.
    with closing(sqlite3.connect("", check_same_thread=False)) as store:
        try:
            store.execute("CREATE TABLE mention (person, name, is_ingredient, moment, facts)")
            for findings in notes:
                records = _records(findings, columns)
                store.executemany("INSERT INTO mention VALUES (?, ?, ?, ?, ?)", records)
            # Notes of the same moment keep their order, as do the mentions within one.
            ordered = store.execute(
                "SELECT * FROM mention ORDER BY person, name, is_ingredient, moment, rowid"
            )
            for (person, name, is_ingredient), group in groupby(ordered, itemgetter(0, 1, 2)):
                summary = _Summary()
                for *_, facts in group:
                    summary.add(_Mention(*json.loads(facts)))
                classes = joined(normalizer(name).classes)
                yield summary.row(person, name if is_ingredient else None, classes)
        except sqlite3.OperationalError as error:
            raise MedrelError(f"cannot sort mentions in the temporary folder: {error}") from None


def _records(findings: Findings, columns: PatientColumns) -> Iterator[Row]:
    note = findings.note
    person, written = columns.person_of(note), columns.date_of(note)
    moment = written.replace(tzinfo=None) - datetime.min - (written.utcoffset() or timedelta())
    for drug in findings.medications.values():
        if drug.status == "other":
            continue
        mention = _Mention(
            note.id,
            written.date().isoformat(),
            drug.words,
            drug.status,
            findings.quoter.sentence(drug.entity),
            _dose(findings, drug),
            _dose_terms(findings, drug),
            [findings.described(reason) for reason in drug.parts.get("reason", ())],
            [findings.described(event) for event in drug.events],
        )
        facts, ingredients = json.dumps(mention), drug.name.ingredients
        for name in drug.keys:
            yield person, name, bool(ingredients), moment.total_seconds(), facts


def _dose(findings: Findings, drug: Medication) -> _Dose:
    taken = drug.prescription
    frequency = joined(map(findings.quoter.words, drug.parts.get("frequency", ())))
    timing = (drug.as_needed, taken.days_between_doses, frequency)
    if len(drug.name.ingredients) > 1:  # A combination's amount is not that of each ingredient.
        return _Dose(None, None, None, *timing)
    return _Dose(taken.daily_dose, taken.daily_dose_max, taken.daily_dose_unit, *timing)


def _dose_terms(findings: Findings, drug: Medication) -> list[str]:
    """What an active mention says of the dose, in a form that can be compared."""
    if drug.status != "active":
        return []
    taken = drug.prescription
    roles = ("strength", "dosage") if taken.schedule else ("strength", "dosage", "frequency")
    parts = (part for role in roles for part in drug.parts.get(role, ()))
    terms = ["".join(findings.quoter.words(part).lower().split()) for part in parts]
    if schedule := taken.schedule:
        terms.append(repr(replace(schedule, when=())))
    return terms + ["as needed"] * taken.as_needed


class _Summary:
    """One row, built from its mentions in order of time."""

    def __init__(self) -> None:
        self.allergy = False
        self.dose = _Dose()
        self.dose_terms: set[str] = set()
        self.dose_day: date | None = None
        self.note_ids: dict[str, None] = {}
        self.drugs, self.reasons, self.events = _Distinct(), _Distinct(), _Distinct()
        self.stopped_for = _Distinct()

    def add(self, mention: _Mention) -> None:
        if not self.note_ids:
            self.first = self.deciding = mention
        if mention.note_id not in self.note_ids:
            self.note_ids[mention.note_id] = None
            self.note_events: list[str] = []
            self.note_stops = False
        self.last = mention
        if overrides(mention.status, self.deciding.status):
            self.deciding = mention
        # "Increase to 40 mg" has no daily dose, yet ends the last one. "Continue 20 mg" does not.
        dose, is_new = _Dose(*mention.dose), not self.dose_terms.issuperset(mention.dose_terms)
        if mention.status == "active" and (is_new or dose.daily_dose is not None):
            self.dose, self.dose_terms = dose, set(mention.dose_terms)
            self.dose_day = date.fromisoformat(mention.day)
        self.allergy |= mention.status == "allergy"
        self.drugs.add([mention.words])
        self.reasons.add(mention.reasons)
        self.events.add(mention.events)
        self.note_events += mention.events
        self.note_stops |= mention.status == "stopped"
        if self.note_stops:
            self.stopped_for.add(self.note_events)
            self.note_events = []

    def row(self, person: str, ingredient: str | None, classes: str | None) -> Row:
        deciding = self.deciding
        return (
            *(person, self.drugs.text, ingredient, classes),
            *(deciding.status, date.fromisoformat(deciding.day), deciding.sentence, self.allergy),
            *(*self.dose, self.dose_day),
            *(self.reasons.text, self.events.text, self.stopped_for.text),
            *(date.fromisoformat(self.first.day), date.fromisoformat(self.last.day)),
            joined(self.note_ids),
        )


class _Distinct:
    """Phrases, each once whatever its case, as first written."""

    def __init__(self) -> None:
        self._phrases: dict[str, str] = {}

    def add(self, phrases: Iterable[str]) -> None:
        for phrase in phrases:
            self._phrases.setdefault(phrase.casefold(), phrase)

    @property
    def text(self) -> str | None:
        return joined(self._phrases.values())
