"""Plain text: one note per file."""

import logging
from pathlib import Path
from typing import IO

from medrel.document import MAX_NOTE_CHARACTERS, Document
from medrel.errors import MedrelError
from medrel.files import is_hidden, visible_files
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import BadNote, Item, Source, is_unicode

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = ("", ".txt", ".text")
WORK_SUFFIX = ".partial"
"""Ends the name of an unfinished run's folder, which may lie among the notes."""
_SPARK_MARKER = "_SUCCESS"
_MAX_BYTES = 4 * (MAX_NOTE_CHARACTERS + 1)


def read_text(file: IO[bytes], note_id: str, options: ReadOptions) -> Item:
    """Line ends stay as they are, so that offsets count the file's own characters."""
    content = file.read(_MAX_BYTES + 1)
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


def files_in(folder: Path) -> list[str]:
    """The visible files at any depth, sorted. Relative names take far less memory than paths."""
    files = visible_files(folder, _holds_no_notes)
    return sorted(file for file in files if file.rpartition("/")[2] != _SPARK_MARKER)


def folder_source(folder: Path, files: list[str], name: str, options: ReadOptions) -> Source:
    """The text files among `files`. A note's id is its path without the extension."""
    notes = [file for file in files if Path(file).suffix.lower() in TEXT_SUFFIXES]
    if len(notes) < len(files):
        suffixes = {Path(file).suffix.lower() for file in files}.difference(TEXT_SUFFIXES)
        others = f"{len(files) - len(notes):,} other files ({', '.join(sorted(suffixes)[:5])})"
        if not notes:
            raise MedrelError(f"{name} holds no .txt files, only {others}. Name one export.")
        logger.warning("%s: reading its text files and leaving out %s", name, others)
    if not notes:
        raise MedrelError(f"{name} holds no files")
    items = (_read_file(folder, file, options) for file in notes)
    return Source(items, count=lambda: len(notes), is_text_folder=True)


def _read_file(folder: Path, relative: str, options: ReadOptions) -> Item:
    path = folder / relative
    note_id = relative.removesuffix(path.suffix)
    try:
        if not path.is_file():
            return BadNote(note_id, f"note {note_id} is a broken link or not a regular file")
        with path.open("rb") as file:
            return read_text(file, note_id, options)
    except OSError as error:
        return BadNote(note_id, f"note {note_id} cannot be read: {error.strerror}")


def _holds_no_notes(folder: str) -> bool:
    return is_hidden(folder) or folder.endswith((f".csv{WORK_SUFFIX}", f".parquet{WORK_SUFFIX}"))
