"""Reading and writing annotated notes: brat (n2c2 included), MADE, BioC and JSONL."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from medrel.document import Document, check_document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.formats import bioc, brat, jsonl, made
from medrel.formats.detection import Format, Syntax, collections, formats_in, nothing_found
from medrel.formats.json_lines import read_objects
from medrel.formats.origin import OWN_KEY, Origin, origin_of
from medrel.formats.report import Report
from medrel.formats.source import OnBadNote, SourceFiles, open_files

__all__ = [
    "FORMATS",
    "Format",
    "Origin",
    "detect_format",
    "read_documents",
    "read_origin",
    "write_documents",
]

_WRITERS = {"brat": brat.write, "made": made.write, "bioc": bioc.write, "jsonl": jsonl.write}
FORMATS = tuple(_WRITERS)


def detect_format(source: StrPath) -> Format | None:
    """The format of a file, folder or archive. Plain text files have none."""
    with open_files(source) as opened:
        return next(iter(formats_in(opened, collections(opened))), None)


def read_documents(
    source: StrPath,
    format: str | None = None,
    texts: Mapping[str, str] | None = None,
    on_bad_note: OnBadNote | None = None,
) -> Iterator[Document]:
    """The notes in a file, folder or archive, one at a time, each with an id of its own.

    Entity ids are unique, spans are non-empty and within the text, and relations join existing
    entities. What is not kept is counted and logged. `texts` gives the notes by id, for
    annotation files that come without them. With `on_bad_note`, a brat or MADE note that
    cannot be read is passed to it, and the others go on.
    """
    if format is not None:
        _check_format(format)
    with open_files(source, texts, on_bad_note) as opened:
        whole = {} if format in ("brat", "made") else collections(opened)
        if format is None and (present := formats_in(opened, whole)):
            format = present[0]
            for other in present[1:]:
                opened.report.count(f"formats beside {format} (not read)", other)
        if format in ("bioc", "jsonl"):
            files = {f: s for f, s in whole.items() if s.startswith(format)}
            if not files and opened.root.is_file() and format == "jsonl":
                files = {opened.root: "jsonl"}
            found, documents = bool(files), _read_collections(opened, files)
        else:
            module = made if format == "made" else brat
            found, documents = bool(module.note_files(opened)), module.read(opened)
        if not found:
            raise nothing_found(opened, format)
        yield from _with_distinct_ids(documents, str(source))
        opened.report.log_totals()


def read_origin(source: StrPath, format: str | None = None) -> Origin:
    """The schema and kept columns that a source states. Only files that medrel wrote state any."""
    with open_files(source) as opened:
        whole = collections(opened)
        if (format or next(iter(formats_in(opened, whole)), None)) != "jsonl":
            return Origin()
        files = (file for file, syntax in whole.items() if syntax == "jsonl")
        records = (found for file in files for found in read_objects(file, opened.name(file)))
        return origin_of((record.get(OWN_KEY), where) for record, where in records)


def write_documents(
    documents: Iterable[Document],
    dest: StrPath,
    format: str,
    name: str | None = None,
    origin: Origin | None = None,
) -> int:
    """Write notes as they come, and return their number. The output appears only when complete.

    brat and MADE need a new or empty folder. BioC and JSONL are one file, which is replaced.
    `name` is what messages call `dest`. `origin` is stored by the formats that have a place for it.
    """
    _check_format(format)
    written, name = 0, name or str(dest)

    def counted() -> Iterator[Document]:
        nonlocal written
        for document in _with_distinct_ids(documents, name):
            check_document(document)
            written += 1
            yield document

    report = Report(name)
    _WRITERS[format](counted(), Path(dest), report, origin or Origin())
    report.log_totals()
    return written


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise MedrelError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}.")


def _read_collections(source: SourceFiles, files: Mapping[Path, Syntax]) -> Iterator[Document]:
    first_seen: dict[str, Path] = {}
    for file, syntax in files.items():
        if syntax == "jsonl":
            documents = jsonl.read(source, file)
        else:
            documents = bioc.read(source, file, is_json=syntax == "bioc-json")
        for document in documents:
            if len(files) > 1 and first_seen.setdefault(document.id, file) != file:
                document = replace(document, id=f"{source.relative_name(file)}/{document.id}")
                source.report.count("ids that an earlier file has (renamed)", document.id)
            yield document


def _with_distinct_ids(documents: Iterable[Document], where: str) -> Iterator[Document]:
    seen: set[str] = set()
    for document in documents:
        if document.id in seen:
            raise MedrelError(f"{where}: two notes have the id {document.id}.")
        seen.add(document.id)
        yield document
