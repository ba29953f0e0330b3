"""The medication table's rows as plain values and as Arrow batches."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from medrel.document import Document
from medrel.inputs.columns import output_names
from medrel.inputs.notes import KeptTypes
from medrel.outputs.medications import ID_COLUMN, MedicationTable, Value

ROWS_PER_BATCH = 1000
SPANS = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32())]))


@dataclass(frozen=True)
class Field:
    """One aspect of a table column's mentions."""

    name: str
    column: str
    item_type: pa.DataType
    get: Callable[[str, Value], Any]
    is_list: bool
    """False for the anchor, of which a row has at most one."""

    @property
    def arrow(self) -> pa.Field:
        return pa.field(self.name, pa.list_(self.item_type) if self.is_list else self.item_type)


_ASPECTS: dict[str, tuple[pa.DataType, Callable[[str, Value], Any]]] = {
    "": (pa.string(), lambda text, _: text),
    "_offsets": (SPANS, lambda _, value: value.entity.spans),
    "_probability": (pa.float64(), lambda _, value: value.entity.score),
    "_link_probability": (pa.float64(), lambda _, value: value.link and value.link.score),
}


def finding_fields(table: MedicationTable) -> list[Field]:
    """The words come first, for people; offsets and probabilities follow."""
    fields = [
        Field(column + suffix, column, kind, get, is_list=column != table.anchor_column)
        for column in table.columns
        for suffix, (kind, get) in _ASPECTS.items()
        if suffix != "_link_probability" or column in table.link_columns
    ]
    return sorted(fields, key=lambda field: field.name != field.column)


def finding_rows(
    table: MedicationTable, fields: list[Field], document: Document
) -> Iterator[list[Any]]:
    """A note's rows, with a value for each of `fields`."""
    for row in table.rows(document):
        cells = table.cells(document, row)
        lists = ([field.get(*cell) for cell in cells.get(field.column, ())] for field in fields)
        yield [
            values if field.is_list else next(iter(values), None)
            for field, values in zip(fields, lists, strict=True)
        ]


def leading_cells(note: Document, kept: Iterable[str]) -> list[str | None]:
    """The id and the kept values, as text."""
    values = (note.meta[name] for name in kept)
    texts = (v if v is None or isinstance(v, str) else json.dumps(v) for v in values)
    return [str(note.id), *texts]


def arrow_schema(table: MedicationTable, kept: KeptTypes) -> pa.Schema:
    findings = [field.arrow for field in finding_fields(table)]
    names = output_names(list(kept), [ID_COLUMN, *(field.name for field in findings)])
    return pa.schema([(ID_COLUMN, pa.string()), *zip(names, kept.values(), strict=True), *findings])


def arrow_batches(
    notes: Iterable[Document], table: MedicationTable, kept: KeptTypes
) -> Iterator[pa.RecordBatch]:
    schema, fields = arrow_schema(table, kept), finding_fields(table)
    given_types = [pa.string()] * (1 + len(kept)) + [field.arrow.type for field in fields]
    rows = (
        leading_cells(note, kept) + findings
        for note in notes
        for findings in finding_rows(table, fields, note)
    )
    while batch := list(islice(rows, ROWS_PER_BATCH)):
        columns = zip(zip(*batch, strict=True), given_types, schema.types, strict=True)
        arrays = [pa.array(cells, given).cast(wanted) for cells, given, wanted in columns]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)
