"""The `notes` config: one row per note, with its gold annotations."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from datasets import Features, List, Value

from medrel.document import Document, Entity, Relation

NOTE_FEATURES = Features(
    id=Value("string"),
    text=Value("string"),
    entities=List(
        {
            "id": Value("string"),
            "type": Value("string"),
            "spans": List(List(Value("int32"))),
            "mismatched": Value("bool"),
        }
    ),
    relations=List(
        {
            "type": Value("string"),
            "head": Value("string"),
            "tail": Value("string"),
            "reversed": Value("bool"),
        }
    ),
)
_NOTES_PER_TABLE = 200


def note_tables(documents: Sequence[Document]) -> Iterator[pa.Table]:
    for start in range(0, len(documents), _NOTES_PER_TABLE):
        rows = [_to_row(document) for document in documents[start : start + _NOTES_PER_TABLE]]
        yield pa.Table.from_pylist(rows, schema=NOTE_FEATURES.arrow_schema)


def _to_row(document: Document) -> dict[str, Any]:
    return {
        "id": document.id,
        "text": document.text,
        "entities": [(e.id, e.type, e.spans, e.mismatched) for e in document.entities],
        "relations": [(r.type, r.head, r.tail, r.reversed) for r in document.relations],
    }


def from_row(row: dict[str, Any]) -> Document:
    entities = (e | {"spans": tuple(map(tuple, e["spans"]))} for e in row["entities"])
    return Document(
        row["id"],
        row["text"],
        tuple(Entity(**entity) for entity in entities),
        tuple(Relation(**relation) for relation in row["relations"]),
    )
