"""The corpora that the starter learns from and is scored on, in the starter's labels."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_builders.invented import invented_notes
from medrel.document import Document, Entity, Relation
from medrel.formats import read_documents
from medrel.formats.records import from_record

_LONGEST_PHEE_MENTION = 4
"""In words. PHEE's longer spans are clauses, where the starter takes the shortest phrase."""


def clinical_notes(corpora: Path) -> list[Document]:
    """Every model-labelled note that may be trained on, public and invented."""
    texts = {note["id"]: note["text"] for note in _records(corpora / "unlabelled_notes.jsonl")}
    added = _records(Path(__file__).with_name("labels.jsonl"))
    return [
        *read_documents(corpora / "notes/train.jsonl"),
        *(from_record(record | {"text": texts[record["id"]]}) for record in added),
        *invented_notes("train"),
    ]


def phaedra(folder: Path) -> Iterator[Document]:
    """A disorder becomes an event or a reason by its links, and is no mention without one."""
    for abstract in read_documents(folder):
        known = abstract.entities_by_id()
        mentions = {e.id: e for e in abstract.entities if e.type == "Drug"}
        relations = []
        for relation in abstract.relations:
            kind = relation.type.removesuffix("-Drug")
            head = f"{relation.head}-{kind}"
            mentions[head] = replace(known[relation.head], id=head, type=kind)
            relations.append(replace(relation, head=head))
        yield Document(
            f"phaedra-{abstract.id}", abstract.text, tuple(mentions.values()), tuple(relations)
        )


def maccrobat(folder: Path) -> Iterator[Document]:
    """Only its drugs: one of its doses spans a strength and a frequency."""
    for report in read_documents(folder):
        drugs = (_without_brackets(report, e) for e in report.entities if e.type == "Drug")
        yield Document(f"maccrobat-{report.id}", report.text, tuple(drugs))


def phee(file: Path) -> Iterator[Document]:
    """The sentences with one adverse event whose parts are all short."""
    for record in _records(file):
        event, *others = (e for group in record["annotations"] for e in group["events"])
        if others or event["event_type"] != "Adverse_event":
            continue
        treatment, text = event.get("Treatment", {}), record["context"]
        parts = {
            "Drug": treatment.get("Drug"),
            "ADE": event.get("Effect"),
            "Reason": treatment.get("Disorder"),
        }
        entities = [
            Entity(f"{kind}{number}", kind, spans)
            for kind, part in parts.items()
            for number, spans in enumerate(_phee_spans(part))
        ]
        drugs = [e for e in entities if e.type == "Drug"]
        relations = tuple(
            Relation(f"{e.type}-Drug", e.id, drug.id)
            for e in entities
            for drug in drugs
            if e.type != "Drug"
        )
        sentence = Document(f"phee-{record['id']}", text, tuple(entities), relations)
        mentions = [sentence.text_of(entity).split() for entity in entities]
        if relations and all(len(w) <= _LONGEST_PHEE_MENTION and "and" not in w for w in mentions):
            yield sentence


def _phee_spans(part: dict[str, Any] | None) -> Iterator[tuple[tuple[int, int], ...]]:
    for words, starts in zip(part["text"], part["start"], strict=True) if part else ():
        yield tuple((start, start + len(word)) for word, start in zip(words, starts, strict=True))


def _without_brackets(report: Document, entity: Entity) -> Entity:
    words = report.text[entity.start : entity.end]
    start = entity.end - len(words.lstrip("("))
    end = entity.start + len(words.rstrip("®)" if words[0] == "(" else "®"))
    return replace(entity, spans=((start, end),))


def _records(file: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, file.read_bytes().splitlines())
