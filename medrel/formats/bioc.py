"""General BioC collections, as XML or JSON, with the text inside."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, Json

from medrel.document import MAX_NOTE_CHARACTERS, Document
from medrel.errors import MedrelError
from medrel.files import atomic_file
from medrel.formats import bioc_xml
from medrel.formats.assembly import Layout, assemble
from medrel.formats.bioc_records import BiocDocument, annotation_records, annotations_of
from medrel.formats.json_lines import read_objects_or_array
from medrel.formats.offsets import Counting, countings
from medrel.formats.origin import Origin
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles, beginning
from medrel.formats.validation import Offset, Shape, Text, plain_meta, validate

_JSON_HEADER = '{"source": "medrel", "date": "", "key": "", "infons": {}, "documents": [\n'


class _Originals(Shape):
    """What XML or an infon cannot hold, which medrel keeps in a document's infons as JSON."""

    id: Json[Text] | None = Field(None, alias="medrel:id")
    characters: Json[list[tuple[Offset, Text]]] | None = Field(None, alias="medrel:characters")
    meta: Json[dict[str, Any]] | None = Field(None, alias="medrel:meta")


class _Collection(Shape):
    documents: list[Any] = Field(validation_alias=AliasChoices("documents", "PubTator3"))


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    name, is_json = source.name(file), beginning(file).startswith((b"{", b"["))
    records = _json_records(file, name) if is_json else bioc_xml.read_records(file, name)
    for number, stated in enumerate(records, start=1):
        record = validate(BiocDocument, stated, f"{name}, document {number}")
        originals = validate(_Originals, record.infons, f"{name}, document {number}")
        note_id = record.id or source.numbered_id(file, number)
        note_id = note_id if originals.id is None else originals.id
        where = f"{name}, note {note_id}"
        mentions, links = annotations_of(record, where, source.report)
        text: str | Iterable[Layout]
        if (segments := _segments(record)) or not (mentions or note_id in (source.texts or ())):
            text = _layouts(segments, where)
        else:
            text = source.note_text(note_id, None, where, "text in its passages")
        document = assemble(note_id, text, mentions, links, where, source.report)
        if originals.characters:
            document = replace(document, text=_restored(document.text, dict(originals.characters)))
        meta = {key: value for key, value in record.infons.items() if not key.startswith("medrel:")}
        yield replace(document, meta=plain_meta(meta | (originals.meta or {}), where))


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    """XML, or JSON where `dest` ends in `.json`. Offsets count characters."""
    with atomic_file(dest) as file:
        if dest.suffix.lower() == ".json":
            file.write(_JSON_HEADER)
            for number, document in enumerate(documents):
                file.write((",\n" if number else "") + json.dumps(_to_record(document, {})))
            file.write("\n]}\n")
        else:
            file.write(bioc_xml.HEADER)
            for document in documents:
                file.write(bioc_xml.to_xml(_to_record(*_fit_for_xml(document))))
            file.write(bioc_xml.FOOTER)


def _json_records(file: Path, name: str) -> Iterator[Any]:
    # NCBI's services wrap their collections in a list, or give bare documents, one on each line.
    for record, where in read_objects_or_array(file, name):
        if "passages" in record:
            yield record
        else:
            yield from validate(_Collection, record, f"{where}, read as BioC").documents


def _segments(record: BiocDocument) -> list[tuple[int, str]]:
    """The stretches of text with their offsets, in order."""
    parts = (
        part
        for passage in record.passages or ()
        for part in ([passage] if passage.text else passage.sentences or ())
    )
    return sorted((part.offset, part.text) for part in parts if part.text)


def _layouts(segments: list[tuple[int, str]], where: str) -> Iterator[Layout]:
    """The note under each way of counting, which also decides how wide its gaps are."""
    for counting in countings("".join(text for _, text in segments)):
        if len(segments) > 1 and counting != Counting(counting.unit):
            continue
        tokens, end, blank = [], 0, 0
        for offset, text in segments:
            if offset < end:
                if counting == Counting():
                    raise MedrelError(
                        f"{where}: the text at offset {offset} overlaps the text before it, which "
                        f"ends at {end}. BioC offsets count from the start of the document."
                    )
                break
            blank += offset - end
            if blank > MAX_NOTE_CHARACTERS:
                raise MedrelError(
                    f"{where}: its passage offsets leave more than {MAX_NOTE_CHARACTERS:,} "
                    "characters blank, which is the limit."
                )
            gap = offset - end
            tokens += ["\n".ljust(gap) if gap and end else " " * gap, text]
            end = offset + counting.length(text)
        else:
            yield "".join(tokens), counting


def _restored(text: str, characters: dict[int, str]) -> str:
    return "".join(
        characters[offset] if blank == " " and len(characters.get(offset, "")) == 1 else blank
        for offset, blank in enumerate(text)
    )


def _fit_for_xml(document: Document) -> tuple[Document, dict[str, str]]:
    """The document with a space for each character that XML cannot hold, and infons to undo it."""
    infons = {}
    note_id = bioc_xml.ILLEGAL.sub(" ", document.id).strip()
    if note_id != document.id:
        infons["medrel:id"] = json.dumps(document.id)
    if characters := [(m.start(), m[0]) for m in bioc_xml.ILLEGAL.finditer(document.text)]:
        infons["medrel:characters"] = json.dumps(characters)
    return replace(document, id=note_id, text=bioc_xml.ILLEGAL.sub(" ", document.text)), infons


def _to_record(document: Document, infons: dict[str, str]) -> dict[str, Any]:
    # BioC's validator compares a discontinuous mention with its whole extent.
    items = annotation_records(document, lambda entity: document.text[entity.start : entity.end])
    if document.meta:
        infons = infons | {"medrel:meta": json.dumps(dict(document.meta))}
    passage = {"infons": {}, "offset": 0, "text": document.text, "sentences": [], **items}
    return {
        "id": document.id,
        "infons": infons if document.id else {"medrel:id": '""'} | infons,
        "passages": [passage],
        "annotations": [],
        "relations": [],
    }
