"""The patient table: a row per patient and ingredient, summing up all of their notes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter

from medrel.errors import MedrelError
from medrel.normalization.names import Normalizer
from medrel.outputs.dates import PatientColumns
from medrel.outputs.findings import Findings
from medrel.outputs.history import Step, steps
from medrel.outputs.regimen import Regimen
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
    Column("course_end_date", "date"),
    *map(Column, ("reason", "ade", "stopped_for")),
    Column("first_date", "date"),
    Column("last_date", "date"),
    Column("note_ids"),
]


def patient_rows(
    notes: Iterable[Findings], columns: PatientColumns, normalizer: Normalizer
) -> Iterator[Row]:
    """The rows, by patient and drug. Mentions are sorted on disk, so memory holds one patient."""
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
            for person, records in groupby(ordered, itemgetter(0)):
                summaries = []
                for (name, is_ingredient), group in groupby(records, itemgetter(1, 2)):
                    summary = _Summary(name if is_ingredient else None, normalizer(name).classes)
                    for *_, facts in group:
                        summary.add(Step.from_json(facts))
                    summaries.append(summary)
                for summary in summaries:
                    summary.follow_members(summaries)
                    yield summary.row(person)
        except sqlite3.OperationalError as error:
            raise MedrelError(f"cannot sort mentions in the temporary folder: {error}") from None


def _records(findings: Findings, columns: PatientColumns) -> Iterator[Row]:
    note = findings.note
    person, written = columns.person_of(note), columns.date_of(note)
    moment = written.replace(tzinfo=None) - datetime.min - (written.utcoffset() or timedelta())
    for step in steps(findings, written.date()):
        facts = json.dumps(step)
        for name in step.keys:
            yield person, name, bool(step.ingredients), moment.total_seconds(), facts


class _Summary:
    """One row, built from its mentions in order of time."""

    def __init__(self, ingredient: str | None, classes: tuple[str, ...]) -> None:
        self.ingredient, self.classes = ingredient, classes
        self.regimen = Regimen()
        self.allergy = False
        self.note_ids: dict[str, None] = {}
        self.drugs, self.reasons, self.events = _Distinct(), _Distinct(), _Distinct()
        self.stopped_for = _Distinct()

    @property
    def deciding(self) -> Step:
        return self.regimen.deciding or self.first

    def add(self, step: Step) -> None:
        if not self.note_ids:
            self.first = step
        if step.note_id not in self.note_ids:
            self.note_ids[step.note_id] = None
            self.note_events: list[str] = []
            self.note_stops = False
        self.last = step
        self.regimen.add(step)
        self.allergy |= step.status == "allergy"
        self.drugs.add([step.words])
        self.reasons.add(step.reasons)
        self.events.add(step.events)
        self.note_events += step.events
        self.note_stops |= step.status == "stopped"
        if self.note_stops:
            self.stopped_for.add(self.note_events)
            self.note_events = []

    def follow_members(self, others: list["_Summary"]) -> None:
        """End "on a statin" once a later note has stopped the last statin that has a name."""
        if self.ingredient or not self.classes or self.regimen.status != "active":
            return
        members = [o.deciding for o in others if o.ingredient and {*self.classes} <= {*o.classes}]
        stops = [m for m in members if m.status == "stopped" and m.day > self.deciding.day]
        if stops and not any(member.status == "active" for member in members):
            stop = max(stops, key=lambda step: step.day)
            self.regimen.add(stop._replace(ingredients=[], route=None, variant=[], amount=None))
            self.note_ids[stop.note_id] = None
            self.last = max(self.last, stop, key=lambda step: step.day)

    def row(self, person: str) -> Row:
        deciding, (dose, dose_day) = self.deciding, self.regimen.dose()
        return (
            *(person, self.drugs.text, self.ingredient, joined(self.classes)),
            *(deciding.status, date.fromisoformat(deciding.day), deciding.sentence, self.allergy),
            *(*dose, dose_day, self.regimen.course_end()),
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
