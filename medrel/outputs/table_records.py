"""The medication table's columns and rows, as plain values."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal

from medrel.document import Document
from medrel.outputs.findings import Findings, Medication
from medrel.outputs.medications import (
    DRUG_COLUMNS,
    SENTENCE_COLUMN,
    SUFFIXES,
    MedicationTable,
    Value,
)
from medrel.schema import STATUS

Kind = Literal["text", "number", "probability", "flag", "date", "spans"]
Row = tuple[Any, ...]


@dataclass(frozen=True)
class Column:
    """A column of a table. Its type depends on the schema and the options, never on the notes."""

    name: str
    kind: Kind = "text"
    is_list: bool = False
    """Whether a cell holds several values of that `kind`."""


def joined(values: Iterable[str]) -> str | None:
    """Several values as one text, which splits back into as many at its semicolons."""
    return "; ".join(value.replace(";", ",") for value in values) or None


def as_text(value: object) -> str | None:
    """A kept column's value as text."""
    return value if value is None or isinstance(value, str) else json.dumps(value)


def leading_cells(note: Document, kept: Iterable[str]) -> list[str | None]:
    """The id and the kept values, as text."""
    return [str(note.id), *(as_text(note.meta.get(name)) for name in kept)]


_OF_MENTION: tuple[tuple[Kind, Callable[[str, Value], Any]], ...] = (
    ("text", lambda text, _: text),
    ("spans", lambda _, value: value.entity.spans),
    ("probability", lambda _, value: value.entity.score),
    ("probability", lambda _, value: value.link and value.link.score),
)
"""In the order of `SUFFIXES`."""
_OF_DRUG: dict[str, tuple[Kind, Callable[[Medication], Any]]] = {
    "status": ("text", attrgetter("status")),
    "ingredient": ("text", lambda drug: joined(drug.name.ingredients)),
    "drug_class": ("text", lambda drug: joined(drug.name.classes)),
    "rxcui": ("text", lambda drug: joined(drug.name.rxcuis)),
    "daily_dose": ("number", attrgetter("prescription.daily_dose")),
    "daily_dose_max": ("number", attrgetter("prescription.daily_dose_max")),
    "daily_dose_unit": ("text", attrgetter("prescription.daily_dose_unit")),
    "as_needed": ("flag", attrgetter("as_needed")),
    "days_between_doses": ("number", attrgetter("prescription.days_between_doses")),
    "status_probability": ("probability", lambda drug: drug.entity.attribute_scores.get(STATUS)),
}


class MentionRows:
    """The medication table, without the note's id and kept columns."""

    def __init__(self, table: MedicationTable) -> None:
        self._table = table
        self._drug_column = table.own_columns.get(table.schema.drug or "")
        # A row has at most one mention of the anchor type, so its columns are not lists.
        single = {table.anchor_column, table.event_columns.get(table.anchor_column or "")}
        linked = table.link_columns
        words, figures = [], []
        self._getters: dict[str, list[tuple[Column, Callable[[str, Value], Any]]]] = {}
        for name in table.columns:
            self._getters[name] = [
                (Column(name + suffix, kind, name not in single), get)
                for suffix, (kind, get) in zip(SUFFIXES, _OF_MENTION, strict=True)
                if suffix != "_link_probability" or name in linked
            ]
            text, *others = (column for column, _ in self._getters[name])
            words.append(text)
            figures += others
        self._of_drug = [
            Column(name, _OF_DRUG[name][0], self._drug_column not in single)
            for name in (DRUG_COLUMNS if self._drug_column else ())
        ]
        for column in self._of_drug:
            (figures if column.kind == "probability" else words).append(column)
        self.columns = [*words, Column(SENTENCE_COLUMN), *figures]
        """The words come first, for people; offsets and probabilities follow."""
        self._blank: dict[str, Any] = {c.name: [] if c.is_list else None for c in self.columns}

    def of(self, findings: Findings) -> Iterator[Row]:
        """A note's rows, with a value for each of `columns`."""
        for row in self._table.rows(findings.note):
            record = self._blank | {SENTENCE_COLUMN: findings.quoter.sentence(row.entity)}
            for name, cells in self._table.cells(findings.quoter, row).items():
                for column, get in self._getters[name]:
                    values = [get(*cell) for cell in cells]
                    record[column.name] = values if column.is_list else values[0]
                if name == self._drug_column:
                    drugs = [findings.medications.get(value.entity.id) for _, value in cells]
                    for column in self._of_drug:
                        values = [drug and _OF_DRUG[column.name][1](drug) for drug in drugs]
                        record[column.name] = values if column.is_list else values[0]
            yield tuple(record.values())
