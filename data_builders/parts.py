"""The one rule that finds a corpus's train, validation and test parts.

Annotation files belong to the part that the innermost name around them says: that of a folder,
of an archive, or of the file itself where one file holds many notes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from data_builders.corpus import Notes
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import is_hidden, note_id_of
from medrel.formats import detect_format, read_documents
from medrel.formats.archives import is_archive, unpacked
from medrel.formats.json_lines import SUFFIXES as JSONL_SUFFIXES

_PART_WORDS = {
    part: re.compile(rf"(?<![a-z])({words})(set|data)?(?![a-z])|({words})set(?![a-z])")
    for part, words in {
        "train": "train|training",
        "validation": "dev|devel|develop|development|val|valid|validation",
        "test": "test|testing",
    }.items()
}
_ANNOTATION_SUFFIXES = {
    "brat": (".ann", ".a1", ".a2"),
    "made": (".bioc.xml",),
    "bioc": (".xml", ".json", ".bioc"),
    "jsonl": (*JSONL_SUFFIXES, ".json"),
}
MANY_NOTES_A_FILE = ("bioc", "jsonl")
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_DEEPEST_ARCHIVE = 3


class Location(NamedTuple):
    """A file or folder of a corpus, which may have been unpacked from an archive."""

    on_disk: Path
    inner: PurePath
    """Its path within the source, through any archives."""


class Name(NamedTuple):
    """A folder, archive or file whose name says a part."""

    part: str
    location: Location


@dataclass(frozen=True)
class Place:
    """A file of notes, or the annotation files that lie directly in one folder."""

    location: Location
    files: list[Path]
    """Empty for a folder of a part that holds only the notes' text."""
    names: tuple[Name, ...]
    """The names around it that say a part, from the outermost in."""

    @property
    def part(self) -> str | None:
        return self.names[-1].part if self.names else None


@dataclass(frozen=True)
class Search:
    """What to look for in a source."""

    format: str
    training_name: str | None = None
    """The organisers' name for the training part, where it does not say "train"."""
    opens_every_archive: bool = False
    """Otherwise, only one that names a part, and is not beside its unpacked copy."""

    @contextmanager
    def places(self, root: Path) -> Iterator[list[Place]]:
        """Every place under `root`, if it is a folder. Archives stay unpacked meanwhile."""
        top = Location(root, PurePath())
        with ExitStack() as archives:
            yield list(self._walk(top, (), archives, 0)) if root.is_dir() else []

    def _walk(
        self, folder: Location, names: tuple[Name, ...], archives: ExitStack, depth: int
    ) -> Iterator[Place]:
        entries = visible(folder.on_disk)
        files = list(filter(self._holds_annotations, entries))
        if self.format in MANY_NOTES_A_FILE:
            # One file of many in `test/` that is called `training_course.xml` is a test note.
            own_names = not names or all(parts_in(file.name) for file in files)
            for file in files:
                location = Location(file, folder.inner / file.name)
                yield Place(location, [file], self._names(location, names) if own_names else names)
        elif files or (names and any(path.suffix == ".txt" for path in entries)):
            yield Place(folder, files, names)
        for path in entries:
            if leads_down(path):
                location = Location(path, folder.inner / path.name)
                yield from self._walk(location, self._names(location, names), archives, depth)
            elif depth < _DEEPEST_ARCHIVE and self._opens(path):
                location = Location(
                    archives.enter_context(unpacked(path)), folder.inner / path.name
                )
                yield from self._walk(location, self._names(location, names), archives, depth + 1)

    def _holds_annotations(self, path: Path) -> bool:
        name = path.name.lower()
        if not name.endswith(_ANNOTATION_SUFFIXES[self.format]) or path.is_dir():
            return False
        if not name.endswith(".json"):
            return True
        # Settings and statistics are JSON too. The JSONL reader takes other tools' exports.
        found = detect_format(path)
        return found is not None and (found == "bioc") == (self.format == "bioc")

    def _opens(self, path: Path) -> bool:
        if not (_ARCHIVE_SUFFIX.search(path.name) and is_archive(path)):
            return False
        is_unpacked = (path.parent / _ARCHIVE_SUFFIX.sub("", path.name)).is_dir()
        return self.opens_every_archive or (bool(parts_in(path.name)) and not is_unpacked)

    def _names(self, location: Location, outer: tuple[Name, ...]) -> tuple[Name, ...]:
        parts = parts_in(location.inner.name)
        # The corpus's own name may also wrap the contents of its test archive.
        if bare_name(location.inner) == self.training_name:
            parts = [] if parts_in(location.inner.parent.name) == ["test"] else ["train"]
        return (*outer, Name(parts[0], location)) if len(parts) == 1 else outer


def parts_in(name: str) -> list[str]:
    """The parts that a name speaks of, as in `train_data`, `Dev.BioC.XML` or `CDR_TestSet`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [part for part, pattern in _PART_WORDS.items() if pattern.search(words)]


def bare_name(path: PurePath) -> str:
    return _ARCHIVE_SUFFIX.sub("", path.name.lower())


def read_notes(location: Location, source: Path, format: str) -> list[Document]:
    """The notes at a location.

    Errors name the path in `source`, because the one on disk may be a temporary copy.
    """
    try:
        return list(read_documents(location.on_disk, format))
    except MedrelError as error:
        shown = str(error).replace(str(location.on_disk), str(source / location.inner))
        raise MedrelError(shown) from None


def read_place(place: Place, source: Path, format: str) -> list[Document]:
    """The notes that a place annotates, and none from the folders within it."""
    notes = read_notes(place.location, source, format)
    if format in MANY_NOTES_A_FILE:
        return notes
    ids = set(map(note_id_of, note_names(place, format)))
    return [note for note in notes if note.id in ids]


def note_names(place: Place, format: str) -> set[str]:
    """The names of a place's annotation files, without their suffixes."""
    pairs = ((file.name, end) for file in place.files for end in _ANNOTATION_SUFFIXES[format])
    return {name[: -len(end)] for name, end in pairs if name.lower().endswith(end)}


def merge(found: Iterable[tuple[str, PurePath, list[Document]]], format: str) -> Notes:
    """Join the notes found for each part, each note once.

    An archive often lies beside its unpacked copy, and BioC is often given as both XML and JSON.
    """
    parts: dict[str, dict[str, tuple[PurePath, Document]]] = defaultdict(dict)
    for part, path, notes in found:
        known = parts[part]
        for note in notes:
            if format in MANY_NOTES_A_FILE:  # Each file may number its notes from the start.
                own_id = note.id.rpartition("/")[2]  # before a reader put its file in front
                if own_id in known and known[own_id][1] == replace(note, id=own_id):
                    continue
                if note.id in known and known[note.id][1].text != note.text:
                    note = replace(note, id=f"{path.as_posix()}/{note.id}")
            first_path, first = known.setdefault(note.id, (path, note))
            if first != note:
                raise MedrelError(
                    f"{first_path} and {path} hold different versions of note {note.id}. "
                    "Move one of them out of --data_dir."
                )
    return {part: [note for _, note in notes.values()] for part, notes in parts.items() if notes}


def visible(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not is_hidden(p.name))


def leads_down(path: Path) -> bool:
    """Whether it is a folder, and not a link back up."""
    return path.is_dir() and not path.parent.resolve().is_relative_to(path.resolve())


def describe_contents(folder: Path) -> str:
    names = [path.name + "/" * path.is_dir() for path in visible(folder)]
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more or "nothing"
