"""doccano's exports of sequence labelling, with or without relations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from medrel.document import Document, Entity, Relation, Span
from medrel.formats.assembly import UNLABELLED, Link, Mention, assemble
from medrel.formats.json_detection import DOCCANO_SPAN_KEYS
from medrel.formats.json_lines import read_objects_or_array
from medrel.formats.offsets import Counting
from medrel.formats.source import SourceFiles
from medrel.formats.validation import Id, Label, Offset, Shape, Text, plain_meta, validate

_OWN_KEYS = {"id", "text", "data", "relations", "Comments", "meta", *DOCCANO_SPAN_KEYS}


def _named(span: Any) -> Any:
    is_triple = isinstance(span, list) and len(span) == 3
    return (
        dict(zip(("start_offset", "end_offset", "label"), span, strict=True)) if is_triple else span
    )


class _Span(Shape):
    id: Id = ""
    label: Label
    start_offset: Offset
    end_offset: Offset


class _Relation(Shape):
    id: Id = "without an id"
    from_id: Id
    to_id: Id
    type: Label | None = None


class _Example(Shape):
    id: Id | None = None
    text: Text = Field(validation_alias=AliasChoices("text", "data"))
    spans: list[Annotated[_Span, BeforeValidator(_named)]] | None = Field(
        validation_alias=AliasChoices(*DOCCANO_SPAN_KEYS)
    )
    relations: list[_Relation] | None = None
    comments: list[Any] | None = Field(None, alias="Comments")
    meta: dict[str, Any] | None = None


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    for number, (record, where) in enumerate(read_objects_or_array(file, source.name(file)), 1):
        example = validate(_Example, record, where)
        entities = [
            Entity(span.id, span.label, ((span.start_offset, span.end_offset),))
            for span in example.spans or ()
        ]
        links = [
            Link(r.id, Relation(r.type or UNLABELLED, r.from_id, r.to_id))
            for r in example.relations or ()
        ]
        source.report.count("comments (not kept)", where, len(example.comments or ()))
        counting = _counting(example.text, [entity.spans for entity in entities])
        document = assemble(
            source.numbered_id(file, number) if example.id is None else example.id,
            [(example.text, counting)],
            [Mention(entity, None) for entity in entities],
            links,
            where,
            source.report,
        )
        meta = (example.meta or {}) | {k: v for k, v in record.items() if k not in _OWN_KEYS}
        yield replace(document, meta=plain_meta(meta, where))


def _counting(text: str, mentions: Sequence[tuple[Span, ...]]) -> Counting:
    """Characters, unless a browser's UTF-16 fits the words better. doccano quotes nothing."""

    def is_cut(start: int, end: int) -> bool:
        sides = (text[at - 1 : at + 1] for at in (start, end) if 0 < at < len(text))
        words = text[start:end]
        return end > len(text) or words != words.strip() or any(map(str.isalnum, sides))

    def cuts(counting: Counting) -> int:
        return sum(
            is_cut(*span) for spans in counting.to_characters(text, mentions) for span in spans
        )

    return Counting() if text.isascii() else min(Counting(), Counting("UTF-16"), key=cuts)
