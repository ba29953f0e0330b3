"""The files under a path that a user named, and the notes among them."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath, note_id_of, safe_file_name, visible_files
from medrel.formats.archives import unpacked
from medrel.formats.report import Report

OnBadNote = Callable[[str, str], object]
"""Takes a note's id, and why it cannot be read."""


@dataclass(frozen=True)
class SourceFiles:
    """The files of an annotated source, opened for a format's reader."""

    path: Path
    """As the user gave it."""
    root: Path
    """Where it is on disk, which differs for an archive."""
    files: list[Path]
    texts: Mapping[str, str] | None
    """Notes by id, for annotation files that have none beside them."""
    report: Report
    on_bad_note: OnBadNote | None = None

    @contextmanager
    def reading(self, note_id: str) -> Iterator[None]:
        """Where each note has its own files, a bad one need not stop the others."""
        try:
            yield
        except (MedrelError, OSError) as error:
            if self.on_bad_note is None:
                raise
            self.on_bad_note(note_id, f"note {note_id}: {error}")

    def name(self, file: Path) -> str:
        """A file as messages show it."""
        return str(file if self.root == self.path else self.path / os.path.relpath(file, self.root))

    def relative_name(self, file: Path) -> str:
        parts = Path(os.path.relpath(file, self.root)).parts if self.root.is_dir() else [file.name]
        return "/".join(map(note_id_of, parts))

    def read_text(self, file: Path, encoding: str = "utf-8") -> str:
        """A file with its line breaks untranslated, because offsets may count them."""
        try:
            return file.read_bytes().decode(encoding)
        except UnicodeDecodeError as error:
            raise MedrelError(
                f"{self.name(file)} is not UTF-8 (at byte {error.start}). Save it as UTF-8."
            ) from None

    def note_ids(self, notes: Collection[Path]) -> dict[Path, str]:
        """Each note's id: its name, with its folders in front where two notes share a name."""
        names = {note: note_id_of(note.name) for note in notes}
        uses = Counter(names.values())
        folders = {note.parent for note in notes}
        if len(folders) > 1:
            self.report.count("folders read as one set", self.name(min(folders)), len(folders))
        return {
            note: name if uses[name] == 1 else self.relative_name(note)
            for note, name in sorted(names.items())
        }

    def numbered_id(self, file: Path, number: int) -> str:
        """The id of a note that states none."""
        return f"{note_id_of(file.stem)}-{number}"

    def note_text(self, note_id: str, file: Path | None, where: str, looked_for: str) -> str:
        """The note that the annotation file `where` belongs to."""
        if file is not None:
            return self.read_text(file)
        if self.texts is None:
            raise MedrelError(f"{where} has no note: looked for {looked_for}.")
        if note_id not in self.texts:
            raise MedrelError(
                f"{where} has no note: looked for {looked_for}, and for a gold note {note_id}."
            )
        return self.texts[note_id]


@contextmanager
def open_files(
    path: StrPath, texts: Mapping[str, str] | None = None, on_bad_note: OnBadNote | None = None
) -> Iterator[SourceFiles]:
    path = Path(path)
    try:
        if not path.is_file() and not path.is_dir():
            problem = "is not a file or a folder" if path.exists() else "does not exist"
            raise MedrelError(f"{path} {problem}.")
        with unpacked(path) as root:
            files = _readable_files(root) if root.is_dir() else [root]
            yield SourceFiles(path, root, files, texts, Report(str(path)), on_bad_note)
    except OSError as error:
        raise MedrelError(f"{error.filename or path}: {error.strerror}.") from None


def file_name(document: Document, report: Report) -> str:
    """What a note's own files are called. Such files have no place for its `meta`."""
    name, where = safe_file_name(document.id), f"note {document.id}"
    report.count("ids too long for a file name (shortened)", where, note_id_of(name) != document.id)
    report.count("values of kept columns (not kept)", where, len(document.meta))
    return name


def beginning(file: Path) -> bytes:
    """A file's start without zero bytes or byte-order mark, so that any markup reads as ASCII."""
    with file.open("rb") as stream:
        return stream.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def sibling_folder(file: Path, name: str) -> Path:
    """The folder called `name` beside the one that holds `file`."""
    folder = file.parent
    return (folder / ".." if folder.name in ("", "..") else folder.parent) / name


def _readable_files(root: Path) -> list[Path]:
    """The visible files under `root`.

    A broken link stays, to fail by name when it is read. A pipe would hang.
    """
    paths = (root / name for name in visible_files(root))
    return [path for path in paths if path.is_file() or not path.exists()]
