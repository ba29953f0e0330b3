"""Recognising what a source of notes is, and opening it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from medrel.errors import MedrelError
from medrel.formats import detect_format, read_documents
from medrel.formats.archives import unpacked
from medrel.inputs.columns import ReadOptions
from medrel.inputs.folders import Folder, described
from medrel.inputs.memory import memory_source, with_meta
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item, Source
from medrel.inputs.repeats import without_repeats
from medrel.inputs.tables.detection import (
    Kind,
    is_workbook,
    kind_by_name,
    kind_of,
    open_tables,
    uncompressed,
)
from medrel.inputs.tables.parts import Partition, Parts, partition_of
from medrel.inputs.tables.reader import table_source
from medrel.inputs.tables.table import Opener, Table
from medrel.inputs.text_files import read_text, suffix_of, text_folder_source

STDIN = "-"
_OFFICE_SUFFIXES = (".docx", ".doc", ".odt", ".pdf")


@contextmanager
def open_source(source: Any, options: ReadOptions, entities: bool = False) -> Iterator[Source]:
    """The notes in a source, one at a time. A note that repeats an id is a bad note.

    Args:
        source: A path, `-` for standard input, a pandas, Polars or Arrow table or column, or an
            iterable of texts and `Document`s.
        options: Which columns to read, and how.
        entities: Whether the notes must bring their own entities, which they then keep.
    """
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            opened = _Reader(os.fspath(source), options, entities, stack).open()
        else:
            opened = memory_source(source, options, entities)
        yield replace(opened, items=stack.enter_context(closing(without_repeats(opened.items))))


class _Reader:
    def __init__(self, source: str, options: ReadOptions, entities: bool, stack: ExitStack) -> None:
        self.path, self.is_stdin = Path(source), source == STDIN
        self.name = "standard input" if self.is_stdin else source
        self.options, self.entities, self.stack = options, entities, stack

    def open(self) -> Source:
        if self.is_stdin:
            return self._stream(sys.stdin.buffer)
        if not self.path.exists():
            raise MedrelError(f"{self.name} does not exist")
        if self.path.is_dir():
            return self._folder(Folder.of(self.path, self.name))
        if self.path.is_file():
            return self._file()
        return self._stream(self.stack.enter_context(self.path.open("rb")))

    def _stream(self, stream: IO[bytes]) -> Source:
        # Tables are read more than once. This private file has no name, so it outlives no kill.
        file = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, file)

        @contextmanager
        def rewound() -> Iterator[IO[bytes]]:
            file.seek(0)
            yield file

        opener = uncompressed(rewound, self.name)
        if kind := kind_of(opener, self.name, self.options):
            return self._table(self._open_tables(kind, opener, self.name))
        return self._text(opener, "stdin")

    def _file(self) -> Source:
        path, opener = self.path, _opener(self.path, self.name)
        if path.suffix.lower() in _OFFICE_SUFFIXES:
            raise MedrelError(f"{self.name} is not plain text. Save it as CSV or text, in UTF-8.")
        if not kind_by_name(path.name) and not is_workbook(opener):
            root = self.stack.enter_context(unpacked(path))
            if root != path:
                return self._folder(Folder.of(root, self.name))
        kind = kind_of(opener, self.name, self.options)
        if kind in (None, "json") and (format := self._corpus_format(path, kind)):
            return self._corpus(format)
        if kind:
            return self._table(self._open_tables(kind, opener, self.name))
        return self._text(opener, path.stem if path.suffix[1:].isalpha() else path.name)

    def _folder(self, folder: Folder) -> Source:
        texts = folder.texts
        if not folder.files:
            raise MedrelError(f"{self.name} holds no files")
        if texts and self._holds_a_table(folder, texts):
            return self._parts(folder)
        is_plain = all(file.lower().endswith(".txt") for file in folder.files)
        format = None if is_plain else detect_format(folder.root)
        is_mixed = len({suffix_of(file) for file in texts}) > 1
        if format == "made" and not any(suffix_of(file) == ".xml" for file in folder.files):
            # MADE's layout with no annotations, whose notes go by their names alone.
            format = None if is_mixed or folder.tables else format
        if format in ("brat", "made"):
            if is_mixed:
                raise MedrelError(
                    f"{self.name} mixes {format} annotations with text files that {format} does "
                    f"not read: it has {described(texts)}. Move the annotations or those files out."
                )
            self._refuse_mix(folder, f"{format} notes")
            return self._corpus(format)
        if texts and not (format and self.entities):
            self._refuse_mix(folder, "text files")
            self._refuse_for_linking()
            self.options.refuse_columns(self.name)
            folder.warn_of_others(texts)
            return text_folder_source(folder.root, texts, self.name, self.options)
        if format and format != "jsonl":
            return self._corpus(format)
        return self._parts(replace(folder, texts=[]))

    def _holds_a_table(self, folder: Folder, files: Sequence[str]) -> bool:
        """Whether the first of `files` with anything in it is a table, whatever it is called."""
        for file in files:
            path, name = folder.root / file, f"{self.name}/{file}"
            if path.is_file() and path.stat().st_size and os.access(path, os.R_OK):
                return kind_of(_opener(path, name), name, self.options) is not None
        return False

    def _refuse_mix(self, folder: Folder, notes: str) -> None:
        """Refuse a folder that mixes notes with tables of notes.

        Beside notes, a table may list them or hold earlier results, but not further notes.
        """
        for file in folder.tables:
            name = f"{self.name}/{file}"
            opener = _opener(folder.root / file, name)
            try:
                kind = kind_of(opener, name, self.options)
                tables = open_tables(kind, opener, name, self.options) if kind else []
            except MedrelError:
                continue
            if any(self.options.finds_text(t.names) and "entities" not in t.names for t in tables):
                raise MedrelError(
                    f"{self.name} mixes {notes} with {file}, a table that also holds notes. "
                    "Move it out, or name it alone."
                )

    def _parts(self, folder: Folder) -> Source:
        files, parts = folder.parts(), []
        if not files:
            raise MedrelError(
                f"{self.name} holds no text files and no tables, only {described(folder.files)}."
            )
        for file in files:
            name = f"{self.name}/{file}"
            opener = _opener(folder.root / file, name)
            if (kind := kind_of(opener, name, self.options)) is None:
                raise MedrelError(
                    f"{self.name} mixes what looks like a table with {file}, which is a note or "
                    "has no header. Read them apart; --text_column names a table's column of notes."
                )
            parts += self._open_tables(kind, opener, name, partition_of(file))
        unread = set(folder.files).difference(folder.texts, folder.tables)
        replace(folder, files=[*files, *unread]).warn_of_others(files)
        return self._table(parts)

    def _open_tables(
        self, kind: Kind, opener: Opener, name: str, shared: Partition | None = None
    ) -> list[tuple[Table, Partition]]:
        if kind != "json":
            self._refuse_for_linking()
        tables = open_tables(kind, opener, name, self.options, self.entities)
        return [(table, shared or {}) for table in tables]

    def _table(self, parts: Sequence[tuple[Table, Partition]]) -> Source:
        is_whole = len(parts) == 1 and not parts[0][1]
        return table_source(parts[0][0] if is_whole else Parts(parts, self.name), self.options)

    def _text(self, opener: Opener, note_id: str) -> Source:
        self._refuse_for_linking()
        self.options.refuse_columns(self.name)
        with opener() as file:
            return Source(iter([read_text(file, note_id, self.options)]), count=lambda: 1)

    def _corpus_format(self, path: Path, kind: Kind | None) -> str | None:
        """The annotation format of a file that is not to be read as a table."""
        if kind and (self.options.text_column or self.options.id_column):
            return None
        format = detect_format(path)
        return None if kind and format == "jsonl" else format

    def _corpus(self, format: str) -> Source:
        notes = self.stack.enter_context(closing(_corpus_notes(self.path, format)))
        return with_meta(notes, self.options, self.name)

    def _refuse_for_linking(self) -> None:
        if self.entities:
            raise MedrelError(f"{self.name} {NO_ENTITIES}")


def _opener(path: Path, name: str) -> Opener:
    return uncompressed(lambda: path.open("rb"), name)


def _corpus_notes(path: Path, format: str) -> Generator[Item, None, None]:
    bad: list[BadNote] = []
    for document in read_documents(
        path, format, on_bad_note=lambda *why: bad.append(BadNote(*why))
    ):
        yield from bad
        bad.clear()
        yield document
    yield from bad
