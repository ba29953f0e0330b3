"""Finding each MADE note's text and annotation file."""

from dataclasses import dataclass
from pathlib import Path

from medrel.formats.source import SourceFiles, sibling_folder

SUFFIX = ".bioc.xml"
TEXTS, ANNOTATIONS = "corpus", "annotations"


@dataclass(frozen=True)
class NoteFiles:
    """A note's `text` file and its `annotations` file. None stands for one that is missing."""

    text: Path | None
    annotations: Path | None


def note_files(source: SourceFiles) -> dict[Path, NoteFiles]:
    """Each note's files. A source that is one folder or one file of a set finds the others."""
    notes = {}
    for file in source.files:
        if file.name.lower().endswith(SUFFIX):
            name = file.name[: -len(SUFFIX)]
            folders = (sibling_folder(file, TEXTS), file.parent)
            texts = (folder / f"{name}{suffix}" for folder in folders for suffix in ("", ".txt"))
            notes[file.with_name(name)] = NoteFiles(next(filter(Path.is_file, texts), None), file)
    annotated = {files.text for files in notes.values()}
    notes = {note: files for note, files in notes.items() if files.annotations not in annotated}
    known = annotated | {files.annotations for files in notes.values()}
    for file in source.files:
        if file not in known and file.absolute().parent.name == TEXTS:
            note = sibling_folder(file, ANNOTATIONS) / file.name.removesuffix(".txt")
            beside = note.parent / f"{note.name}{SUFFIX}"
            notes.setdefault(note, NoteFiles(file, beside if beside.is_file() else None))
    return notes
