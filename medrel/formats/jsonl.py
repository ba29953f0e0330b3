"""medrel's own format: one document per line, as JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from medrel.document import Document, Entity, Relation, check_document
from medrel.errors import MedrelError
from medrel.files import atomic_file
from medrel.formats.assembly import CONTRADICTING
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles
from medrel.formats.validation import Id, Label, Offset, Score, Text, parse_json, validate

SUFFIXES = (".jsonl", ".ndjson")


class _Entity(BaseModel, extra="allow"):
    id: Id
    type: Label
    spans: Annotated[tuple[tuple[Offset, Offset], ...], Field(min_length=1)]
    score: Score | None = None
    mismatched: bool | None = None
    attributes: dict[Label, Label] | None = None
    attribute_scores: dict[Label, Score] | None = None


class _Relation(BaseModel, extra="allow"):
    type: Label
    head: Id
    tail: Id
    score: Score | None = None
    reversed: bool | None = None


class _Record(BaseModel, extra="allow"):
    id: Id
    text: Text
    entities: list[_Entity] | None = None
    relations: list[_Relation] | None = None


def to_record(document: Document) -> dict[str, Any]:
    return {
        "id": document.id,
        "text": document.text,
        "entities": [
            {"id": e.id, "type": e.type, "spans": [list(span) for span in e.spans]}
            | _optional(e.score, mismatched=e.mismatched)
            | {n: dict(v) for n in ("attributes", "attribute_scores") if (v := getattr(e, n))}
            for e in document.entities
        ],
        "relations": [
            {"type": r.type, "head": r.head, "tail": r.tail}
            | _optional(r.score, reversed=r.reversed)
            for r in document.relations
        ],
    }


def from_record(record: Mapping[str, Any], where: str = "record") -> Document:
    """The document in a record. Other keys are ignored, and an absent value may be null."""
    return _to_document(validate(_Record, record, where), where)


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    source.report.count("empty files", source.name(file), not file.stat().st_size)
    # Bytes that are not UTF-8 are kept apart, to be refused with their line and field.
    with file.open(encoding="utf-8", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, start=1):
            line = line.removeprefix("\ufeff").rstrip()
            if not line:
                continue
            where = f"{source.name(file)}, line {number}"
            if "\x00" in line:
                raise MedrelError(f"{where} is not UTF-8 text. Save the file as UTF-8.")
            if not line.lstrip().startswith("{") or not line.endswith("}"):
                raise MedrelError(
                    f"{where} is not one whole JSON object. JSONL has a note on each line, with no "
                    "brackets, commas or comments around them."
                )
            record = validate(_Record, parse_json(line, where), where)
            document = _to_document(record, where)
            parts = (*(record.entities or ()), *(record.relations or ()))
            others = sum(len(part.model_extra or ()) for part in parts)
            source.report.count("keys that are not medrel's (not kept)", where, others)
            source.report.flag(
                CONTRADICTING, where, [e.id for e in document.entities if e.mismatched]
            )
            yield document


def write(documents: Iterable[Document], dest: Path, report: Report) -> None:
    write_records(map(to_record, documents), dest)


def write_records(records: Iterable[Mapping[str, Any]], dest: Path) -> None:
    with atomic_file(dest) as file:
        # Escaped to ASCII, because many tools also break lines at U+2028 and U+0085.
        file.writelines(json.dumps(record) + "\n" for record in records)


def _optional(score: float | None, **flags: bool) -> dict[str, Any]:
    scored = {} if score is None else {"score": float(score)}
    return scored | {name: True for name, value in flags.items() if value}


def _to_document(record: _Record, where: str) -> Document:
    entities = (
        Entity(
            e.id,
            e.type,
            e.spans,
            e.score,
            bool(e.mismatched),
            e.attributes or {},
            e.attribute_scores or {},
        )
        for e in record.entities or ()
    )
    relations = (
        Relation(r.type, r.head, r.tail, r.score, bool(r.reversed)) for r in record.relations or ()
    )
    document = Document(
        record.id, record.text, tuple(entities), tuple(relations), record.model_extra or {}
    )
    check_document(document, where)
    return document
