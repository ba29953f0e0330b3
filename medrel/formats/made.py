"""MADE 1.0: notes in `corpus/`, and BioC files without the text in `annotations/`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import atomic_folder, create_file, private_folder
from medrel.formats import bioc_xml
from medrel.formats.assembly import assemble
from medrel.formats.bioc_records import BiocDocument, annotation_records, annotations_of
from medrel.formats.made_files import ANNOTATIONS, SUFFIX, TEXTS, note_files
from medrel.formats.origin import Origin
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles, file_name
from medrel.formats.validation import validate


def read(source: SourceFiles) -> Iterator[Document]:
    notes = note_files(source)
    for note, note_id in source.note_ids(notes).items():
        with source.reading(note_id):
            files = notes[note]
            where = source.name(files.annotations or files.text or note)
            text = source.note_text(note_id, files.text, where, f"../{TEXTS}/{note.name}")
            if files.annotations is None:
                source.report.count("notes without an annotation file", where)
                yield Document(note_id, text)
                continue
            records = list(bioc_xml.read_records(files.annotations, where))
            if len(records) > 1:
                raise MedrelError(f"{where} holds {len(records)} documents; a MADE file holds one.")
            record = validate(BiocDocument, records[0] if records else {}, where)
            source.report.count("other infons (not kept)", where, len(record.infons))
            mentions, links = annotations_of(record, where, source.report, made=True)
            yield assemble(note_id, text, mentions, links, where, source.report)


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    with atomic_folder(dest) as folder:
        texts, annotations = private_folder(folder / TEXTS), private_folder(folder / ANNOTATIONS)
        for document in documents:
            name, where = file_name(document, report), f"note {document.id}"
            report.count(
                "discontinuous mentions (kept, but MADE's scorer reads only their first fragment)",
                where,
                sum(len(entity.spans) > 1 for entity in document.entities),
            )
            create_file(texts / name, document.text)
            create_file(annotations / f"{name}{SUFFIX}", _to_xml(document, name))


def _to_xml(document: Document, name: str) -> str:
    items = annotation_records(
        document,
        lambda entity: bioc_xml.ILLEGAL.sub(" ", document.text_of(entity)).replace("\n", "\\n"),
        made=True,
    )
    record = {"id": bioc_xml.ILLEGAL.sub("_", name), "passages": [{"offset": 0, **items}]}
    return bioc_xml.HEADER + bioc_xml.to_xml(record) + bioc_xml.FOOTER
