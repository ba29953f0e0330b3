"""The index's data: each note's findings, compact enough for a browser to filter them all."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from medrel.outputs.findings import happened, qualified
from medrel.outputs.medications import MedicationTable, Value
from medrel.outputs.review.view import Badge, NoteView

BATCH_SIZE = 1000
"""How many notes share one list of terms. It bounds the memory that writing needs."""

Role = Literal["drug", "event", "reason", "other"]


class Term(NamedTuple):
    """All that the index shows of a mention but its place. Most recur, and are stored once."""

    words: str
    column: str
    role: Role
    """With no drug in the schema, the anchor takes its place."""
    happened: bool
    ingredients: tuple[str, ...]
    classes: tuple[str, ...]
    meaning: str
    attributes: tuple[tuple[str, str], ...]
    badges: tuple[Badge, ...]
    errors: tuple[Badge, ...]


class Entry(NamedTuple):
    """A note in the index."""

    id: str
    kept: list[str | None]
    remark: str
    """How it compares with gold."""
    rows: list[list[tuple[Term, int, int | None]]]
    """Each row's own mention, then those linked to it: term, number and probability in 1000ths."""


def by_drug(table: MedicationTable) -> MedicationTable:
    """The table with a row per drug, which puts each event beside its drug whatever the anchor."""
    drug = table.schema.drug
    return table if drug in (None, table.anchor) else MedicationTable(table.schema, drug)


def rows_of(view: NoteView) -> list[list[tuple[Term, int, int | None]]]:
    """A note's `Entry.rows`."""
    table = by_drug(view.table)
    events = {*table.event_columns, *table.event_columns.values()}
    reasons = {r.name for r in table.schema.relation_types if r.role == "reason"}

    def role(value: Value) -> Role:
        if value.column in events:
            return "event"
        if value.link is None:
            return "drug" if value.entity.type == table.anchor else "other"
        return "reason" if value.link.type in reasons else "other"

    def flattened(value: Value, scores: list[float]) -> Iterator[tuple[Term, int, int | None]]:
        entity, link = value.entity, value.link
        # A finding is as doubtful as the weakest of its mention, its link and its drug.
        own = entity.score, link.score if link else None
        scores = scores + [score for score in own if score is not None]
        details = value.details if link else ()
        remarks = [
            view.quoter.words(d.entity) for d in details if not view.errors(d.entity, d.link)
        ]
        name = view.name(entity)
        term = Term(
            qualified(view.quoter.words(entity), remarks),
            value.column,
            role(value),
            happened(entity),
            name.ingredients,
            name.classes,
            view.meaning(entity),
            tuple(entity.attributes.items()),
            tuple(view.attributes(entity)),
            tuple(view.errors(entity, link)),
        )
        yield term, view.numbers[entity.id], int(min(scores) * 1000 + 1e-6) if scores else None
        for detail in value.details:
            yield from flattened(detail, scores)

    rows = view.rows if table is view.table else table.rows(view.document)
    return [list(flattened(row, [])) for row in rows]


def batches(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    """The entries as JSON for `search.js`, with each term replaced by its place in a list."""
    entries = iter(entries)
    while True:
        terms: dict[Term, int] = {}
        notes = []
        for *about, rows in islice(entries, BATCH_SIZE):
            packed = [[(terms.setdefault(t, len(terms)), n, p) for t, n, p in row] for row in rows]
            notes.append([*about, packed])
        if not notes:
            return
        yield {"terms": list(terms), "notes": notes}
