"""Plain text: one note per file."""

import io
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from medrel.document import MAX_NOTE_CHARACTERS, Document
from medrel.errors import MedrelError
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import BadNote, Item, Source, is_unicode
from medrel.inputs.tables import json_files
from medrel.inputs.tables.header import BARE_ROW, FIRST_LINES, MAX_LINE_CHARACTERS, is_table

WORK_SUFFIX = ".partial"
"""Ends the name of an unfinished run's folder, which may lie among the notes."""
_MAX_BYTES = 4 * (MAX_NOTE_CHARACTERS + 1)
_HEADER_HINT = re.compile(
    r'[\t|;~^\x01,_ "](?:id|key|mrn|csn|te?xt|body)"?(?:[\t|;~^\x01\r\n]|,\S|  | \|)'
    r"|note_?(?:id|te?xt)"
)
"""Spares most notes in a folder the search for a header."""


def read_text(file: IO[bytes], note_id: str, options: ReadOptions) -> Item:
    """The note in a text file.

    Line ends stay as they are, so that offsets count the file's own characters.
    """
    content = file.read(1 << 16)
    content += file.read(_MAX_BYTES) if len(content) == 1 << 16 else b""
    if len(content) > _MAX_BYTES:
        return BadNote(
            note_id,
            f"note {note_id} has more than {MAX_NOTE_CHARACTERS:,} characters, which is the "
            "limit. Split it into shorter notes.",
        )
    try:
        text = content.decode(options.encoding)
    except UnicodeError:
        return BadNote(note_id, f"note {note_id} {options.decoding_advice()}")
    # UTF-16 with no byte-order mark decodes as UTF-8, with a NUL beside every letter.
    if text.count("\0") * 4 > len(text):
        return BadNote(note_id, f"note {note_id} {options.decoding_advice()}")
    if not is_unicode(note_id):
        return BadNote(note_id, f"note {note_id} has a file name that is not valid text")
    return Document(note_id, text)


def text_folder_source(
    folder: Path, files: Sequence[str], name: str, options: ReadOptions
) -> Source:
    """A note for each of `files`. Its id is its path without the extension."""
    items = (_read_file(folder, file, name, options) for file in files)
    return Source(items, count=lambda: len(files), is_text_folder=True)


def suffix_of(file: str) -> str:
    return os.path.splitext(file)[1].lower()  # noqa: PTH122 (a Path for each of many files is slow)


def _read_file(folder: Path, relative: str, name: str, options: ReadOptions) -> Item:
    path = f"{folder}/{relative}"  # A Path would take longer to make than the file to read.
    note_id = relative[: len(relative) - len(suffix_of(relative))]
    try:
        if not os.path.isfile(path):  # noqa: PTH113
            return BadNote(note_id, f"note {note_id} is a broken link or not a regular file")
        with open(path, "rb") as file:  # noqa: PTH123
            note = read_text(file, note_id, options)
    except OSError as error:
        return BadNote(note_id, f"note {note_id} cannot be read: {error.strerror}")
    if isinstance(note, Document) and _is_export(note.text, f"{name}/{relative}", options):
        raise MedrelError(
            f"{name} mixes notes with {relative}, which looks like a table. Move that file out, "
            "and read it on its own; --text_column names its column of notes."
        )
    return note


def _is_export(text: str, name: str, options: ReadOptions) -> bool:
    if json_files.START.match(text):
        return True
    start = text[:400]
    if not _HEADER_HINT.search(f" {start.lower()}") and not BARE_ROW.match(start):
        return False
    lines = islice(io.StringIO(text, newline=""), FIRST_LINES)
    return is_table([line[:MAX_LINE_CHARACTERS] for line in lines], options, name)
