"""Reading and writing annotated notes: brat, MADE, BioC, JSONL and annotation tools' exports."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from medrel.document import Document, check_document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.formats import brat_files, made_files
from medrel.formats.detection import collections, formats_in, nothing_found
from medrel.formats.names import FORMATS, READ_FORMATS, Format
from medrel.formats.origin import Origin, origin_of
from medrel.formats.report import Report
from medrel.formats.source import OnBadNote, SourceFiles, open_files
from medrel.formats.validation import plain_meta

__all__ = [
    "FORMATS",
    "READ_FORMATS",
    "Format",
    "Origin",
    "detect_format",
    "read_documents",
    "read_origin",
    "write_documents",
]


def detect_format(source: StrPath) -> Format | None:
    """The format of a file, folder or archive. Plain text, and JSON of other kinds, have none."""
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
    with open_files(source, texts, on_bad_note) as opened:
        chosen, files = _choose(opened, format)
        if chosen == "made":
            found, documents = bool(made_files.note_files(opened)), _module("made").read(opened)
        elif chosen in (None, "brat"):
            found, documents = bool(brat_files.note_files(opened)), _module("brat").read(opened)
        else:
            found, documents = bool(files), _read_collections(opened, str(chosen), files)
        if not found:
            raise nothing_found(opened, chosen)
        yield from _with_distinct_ids(documents, str(source))
        opened.report.log_totals()


def read_origin(source: StrPath, format: str | None = None) -> Origin:
    """The schema and kept columns that a source states. Only files that medrel wrote state any."""
    with open_files(source) as opened:
        chosen, files = _choose(opened, format)
        if chosen not in ("jsonl", "label-studio"):
            return Origin()
        return origin_of(found for file in files for found in _module(chosen).stamps(opened, file))


def write_documents(
    documents: Iterable[Document],
    dest: StrPath,
    format: str,
    name: str | None = None,
    origin: Origin | None = None,
) -> int:
    """Write notes as they come, and return their number. The output appears only when complete.

    brat, MADE and Label Studio need a new or empty folder. BioC and JSONL are one file, which
    is replaced. `name` is what messages call `dest`. JSONL and Label Studio store `origin`; its
    schema also sets the labels that brat's and Label Studio's editors offer.
    """
    _check_format(format, FORMATS)
    written, name = 0, name or str(dest)

    def counted() -> Iterator[Document]:
        nonlocal written
        for document in _with_distinct_ids(documents, name):
            check_document(document)
            written += 1
            yield replace(document, meta=plain_meta(document.meta, f"note {document.id}"))

    report = Report(name)
    _module(format).write(counted(), Path(dest), report, origin or Origin())
    report.log_totals()
    return written


def _module(format: str) -> ModuleType:
    """A format's `read`, and its `write` and `stamps` if any. Importing all would slow start-up."""
    return import_module(f"{__name__}.{format.replace('-', '_')}")


def _check_format(format: str, known: Sequence[str]) -> None:
    if format not in known:
        raise MedrelError(f"unknown format {format!r}; choose from {', '.join(known)}.")


def _choose(source: SourceFiles, wanted: str | None) -> tuple[Format | None, list[Path]]:
    """The format to read, and those of its files that hold whole documents."""
    if wanted is not None:
        _check_format(wanted, READ_FORMATS)
    format = next((name for name in READ_FORMATS if name == wanted), None)
    if format in ("brat", "made"):
        return format, []
    whole = collections(source)
    present = formats_in(source, whole) if format is None else []
    if format == "jsonl" and "jsonl" not in whole.values():  # It stands for the tools' JSON too.
        present = [name for name in READ_FORMATS if name != "bioc" and name in whole.values()]
    if present:
        format, *others = present
        for other in others:
            source.report.count(f"formats beside {format} (not read)", other)
    # A doccano or Prodigy file with no annotations near its start looks like medrel's own.
    alike = (format, "jsonl") if wanted in ("doccano", "prodigy") else (format,)
    files = [file for file, found in whole.items() if found in alike]
    return format, [source.root] if wanted and source.root.is_file() else files


def _read_collections(
    source: SourceFiles, format: str, files: Sequence[Path]
) -> Iterator[Document]:
    first_seen: dict[str, Path] = {}
    twins: dict[tuple[Path, str], int] = {}
    stems = Counter(file.with_suffix("") for file in files)
    for file in files:
        stem = file.with_suffix("")
        for document in _module(format).read(source, file):
            if format == "bioc" and stems[stem] > 1:  # BioC is often given as both XML and JSON.
                content = hash((document, repr(document.entities), repr(document.meta)))
                if twins.get((stem, document.id)) == content:
                    source.report.count("notes given twice, in two forms (read once)", document.id)
                    continue
                twins[stem, document.id] = content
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
