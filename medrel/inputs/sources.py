"""Recognising what a source of notes is, and opening it."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Literal, cast

from medrel.document import MAX_NOTE_CHARACTERS
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.formats import detect_format, read_documents
from medrel.formats.archives import unpacked
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item, Source
from medrel.inputs.tables.delimited import DelimitedExport, decoded, read_header
from medrel.inputs.tables.json_lines import JsonLinesExport, parse_object
from medrel.inputs.tables.parquet import MAGIC, ParquetExport
from medrel.inputs.tables.reader import Export, export_source
from medrel.inputs.text_files import files_in, folder_source, read_text

STDIN = "-"
Kind = Literal["delimited", "jsonl", "parquet"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_OFFICE_SUFFIXES = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".rtf", ".pdf")


@contextmanager
def open_source(source: StrPath, options: ReadOptions, entities: bool = False) -> Iterator[Source]:
    """The notes at a path, or on standard input for `-`. With `entities`, they must have some."""
    path, name = Path(source), os.fspath(source)
    with ExitStack() as stack:
        opener = _Opener("standard input" if name == STDIN else name, options, entities, stack)
        if name == STDIN:
            yield opener.stream(sys.stdin.buffer)
        elif not path.exists():
            raise MedrelError(f"{name} does not exist")
        elif path.is_dir():
            yield opener.folder(path, path)
        elif path.is_file():
            yield opener.file(path)
        else:
            yield opener.stream(stack.enter_context(path.open("rb")))


def _corpus_notes(path: Path, format: str) -> Generator[Item, None, None]:
    bad: list[BadNote] = []
    for document in read_documents(
        path, format, on_bad_note=lambda *why: bad.append(BadNote(*why))
    ):
        yield from bad
        bad.clear()
        yield document
    yield from bad


class _Opener:
    def __init__(self, name: str, options: ReadOptions, entities: bool, stack: ExitStack) -> None:
        self.name, self.options, self.entities, self.stack = name, options, entities, stack

    def stream(self, stream: IO[bytes]) -> Source:
        # Exports are read more than once. This private file has no name, so it outlives no kill.
        file = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, file)
        return self._export(file, self._kind_of(file)) or self._text(file, "stdin")

    def file(self, path: Path) -> Source:
        suffixes = ["", "", *path.name.lower().split(".")[1:]]
        if path.suffix.lower() in _OFFICE_SUFFIXES:
            raise MedrelError(f"{self.name} is not plain text. Save it as CSV or text, in UTF-8.")
        if suffixes[-1] == "gz" and (kind := _KINDS.get(f".{suffixes[-2]}")):
            self.stack.enter_context(self._gzip_errors())
            file = cast(IO[bytes], self.stack.enter_context(gzip.open(path)))  # noqa: SIM115
        else:
            file = self.stack.enter_context(path.open("rb"))
            kind = _KINDS.get(path.suffix.lower())
        if kind is None:
            root = self.stack.enter_context(unpacked(path))
            if root != path:
                return self.folder(root, path)
        if export := self._export(file, kind or self._kind_of(file)):
            return export
        if format := detect_format(path):
            return self._corpus(path, format)
        return self._text(file, path.stem if path.suffix[1:].isalpha() else path.name)

    def folder(self, root: Path, path: Path) -> Source:
        """`path` is as the user gave it, which differs from `root` for an archive."""
        files = files_in(root)
        parts = [file for file in files if not Path(file).name.startswith("_")]
        if parts and all(_KINDS.get(Path(file).suffix.lower()) == "parquet" for file in parts):
            self._refuse_for_linking()
            export = ParquetExport([root / file for file in parts], self.name, self.options)
            return export_source(export, self.name, self.options)
        texts = sum(file.lower().endswith(".txt") for file in files)
        format = None if texts == len(files) else detect_format(root)
        # Beside text files, a JSONL or BioC file is more likely an earlier result than the input.
        if format and (format in ("brat", "made") or self.entities or not texts):
            return self._corpus(path, format)
        self._refuse_for_linking()
        self._refuse_columns()
        return folder_source(root, files, self.name, self.options)

    def _kind_of(self, file: IO[bytes]) -> Kind | None:
        """The kind of export in a file whose name does not say. None means that it is none."""
        file.seek(0)
        if file.read(len(MAGIC)) == MAGIC:
            return "parquet"
        options = self.options
        with decoded(file, options, self.name) as text:
            first = parse_object(text.readline(8 * MAX_NOTE_CHARACTERS))
        if first is not None and "documents" not in first:  # BioC's JSON has that key.
            return "jsonl"
        header = read_header(file, options, self.name)
        # A note may well begin with "Note, ...", so a text column alone proves nothing.
        is_header = options.finds_text(header.names) and (
            options.finds_id(header.names) or header.is_plainly_names
        )
        return "delimited" if is_header or options.text_column else None

    def _export(self, file: IO[bytes], kind: Kind | None) -> Source | None:
        export: Export
        if kind is None:
            return None
        if kind == "jsonl":
            export = JsonLinesExport(file, self.name, self.options, self.entities)
        elif kind == "parquet":
            self._refuse_for_linking()
            export = ParquetExport([file], self.name, self.options)
        else:
            self._refuse_for_linking()
            export = DelimitedExport(file, self.name, self.options)
        return export_source(export, self.name, self.options)

    def _text(self, file: IO[bytes], note_id: str) -> Source:
        self._refuse_for_linking()
        self._refuse_columns()
        file.seek(0)
        return Source(iter([read_text(file, note_id, self.options)]), count=lambda: 1)

    def _corpus(self, path: Path, format: str) -> Source:
        self._refuse_columns()
        return Source(self.stack.enter_context(closing(_corpus_notes(path, format))))

    def _refuse_for_linking(self) -> None:
        if self.entities:
            raise MedrelError(f"{self.name} {NO_ENTITIES}")

    def _refuse_columns(self) -> None:
        if self.options.names_columns:
            raise MedrelError(
                f"{self.name} has no columns to choose from: it is not one CSV, TSV, JSONL or "
                "Parquet export"
            )

    @contextmanager
    def _gzip_errors(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise MedrelError(f"{self.name} is damaged, cut short or not gzip") from None
