"""The `notes` config: one row per note, with its gold annotations and its `meta`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from datasets import Features

from medrel.document import Document
from medrel.formats.records import arrow_schema, from_record, to_row

_NOT_GOLD = ("score", "attribute_scores")
# `meta` is JSON text, because its keys and their types may differ from note to note.
NOTE_FEATURES = Features.from_arrow_schema(
    arrow_schema(_NOT_GOLD).append(pa.field("meta", pa.string()))
)
_NOTES_PER_TABLE = 200


def note_tables(documents: Sequence[Document]) -> Iterator[pa.Table]:
    for start in range(0, len(documents), _NOTES_PER_TABLE):
        rows = [
            to_row(note, _NOT_GOLD) | {"meta": json.dumps(dict(note.meta))}
            for note in documents[start : start + _NOTES_PER_TABLE]
        ]
        yield pa.Table.from_pylist(rows, schema=NOTE_FEATURES.arrow_schema)


def from_row(row: Mapping[str, Any], where: str) -> Document:
    """The note in a row. Format 1 had neither attributes nor `meta`."""
    return replace(from_record(row, where), meta=dict(json.loads(row.get("meta", "{}"))))
