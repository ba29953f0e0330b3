"""Prodigy's `db-out` exports of spans and relations."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import Field

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError
from medrel.formats.assembly import UNLABELLED, Link, Mention, assemble
from medrel.formats.json_lines import read_objects_or_array
from medrel.formats.source import SourceFiles
from medrel.formats.validation import Id, Label, Offset, Shape, Text, plain_meta, validate

_OWN_KEYS = {"id", "text", "tokens", "spans", "relations", "answer", "meta", "config", "versions"}


class _Place(Shape):
    start: Offset
    end: Offset
    label: Label | None = None


class _Span(_Place):
    text: Text | None = None
    answer: str = "accept"


class _Relation(Shape):
    head_span: _Place
    child_span: _Place
    label: Text | None = None


class _Example(Shape):
    id: Id | None = None
    input_hash: Id | None = Field(None, alias="_input_hash")
    view: str | None = Field(None, alias="_view_id")
    text: Text
    spans: list[_Span] | None = None
    relations: list[_Relation] | None = None
    answer: str = "accept"
    meta: dict[str, Any] | None = None

    @property
    def stated_id(self) -> str | None:
        in_meta = (self.meta or {}).get("id")
        return self.id or (str(in_meta) if type(in_meta) in (str, int) else self.input_hash)

    @property
    def key(self) -> tuple[str | None, bytes]:
        return self.stated_id, sha256(self.text.encode()).digest()


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    """The last accepted answer for each text. A file has one line for every answer."""

    def examples() -> Iterator[tuple[int, _Example, dict[str, Any], str]]:
        for number, (record, where) in enumerate(read_objects_or_array(file, source.name(file)), 1):
            yield number, validate(_Example, record, where), record, where

    last = {example.key: n for n, example, *_ in examples() if example.answer == "accept"}
    uses: Counter[str] = Counter()
    for number, example, record, where in examples():
        if example.view == "ner":
            raise MedrelError(
                f"{where} is a yes or no on one suggested span, not an annotated note. Complete "
                "such answers with Prodigy's ner.silver-to-gold first."
            )
        if example.answer != "accept":
            source.report.count("examples that were rejected or ignored (not read)", where)
        elif last[example.key] != number:
            source.report.count("earlier answers for the same text (not read)", where)
        else:
            name = example.stated_id or source.numbered_id(file, number)
            uses[name] += 1  # Prodigy may split a note into sentences, which share its id.
            note_id = name if uses[name] == 1 else f"{name}/{uses[name]}"
            document = assemble(note_id, example.text, *_annotations(example), where, source.report)
            meta = {k: v for k, v in record.items() if k not in _OWN_KEYS and k[:1] != "_"}
            meta |= {k: v for k, v in (example.meta or {}).items() if k != "id"}
            yield replace(document, meta=plain_meta(meta, where))


def _annotations(example: _Example) -> tuple[list[Mention], list[Link]]:
    ids: dict[tuple[int, int, str | None], str] = {}
    mentions: list[Mention] = []

    def add(place: _Place, label: str, quote: str | None = None) -> str:
        name = ids[place.start, place.end, label] = f"T{len(mentions) + 1}"
        ids.setdefault((place.start, place.end, None), name)
        mentions.append(Mention(Entity(name, label, ((place.start, place.end),)), quote))
        return name

    def find(place: _Place) -> str:
        """The id of the mention at a place.

        A relation repeats its spans, perhaps with an outdated label. A bare token has none.
        """
        at = (place.start, place.end)
        name = ids.get((*at, place.label)) or ids.get((*at, None))
        return name or (add(place, place.label) if place.label else "a token")

    for span in example.spans or ():
        if span.answer == "accept":
            add(span, span.label or "Entity", span.text)
    links = []
    for number, r in enumerate(example.relations or (), start=1):
        label = " ".join((r.label or "").split()) or UNLABELLED
        links.append(Link(f"R{number}", Relation(label, find(r.head_span), find(r.child_span))))
    return mentions, links
