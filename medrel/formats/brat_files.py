"""Finding each brat note's text and annotation files."""

from collections import defaultdict
from pathlib import Path

from medrel.errors import MedrelError
from medrel.formats.source import SourceFiles, sibling_folder

ANNOTATION_SUFFIXES = (".ann", ".a1", ".a2")
_SUFFIXES = (".txt", *ANNOTATION_SUFFIXES)
_NOT_NOTES = {"readme", "license", "licence"}
_TEXT_FOLDERS = ("text", "texts", "txt")

Notes = dict[Path, dict[str, Path]]
"""Each note's files by suffix, under its path without one."""


def note_files(source: SourceFiles) -> Notes:
    """The files that share a folder and a name. A source that is one of them brings the others."""
    files = source.files
    if source.root.is_file() and source.root.suffix.lower() in _SUFFIXES:
        companions = map(source.root.with_suffix, [*map(str.upper, _SUFFIXES), *_SUFFIXES])
        files = [*filter(Path.is_file, companions), source.root]
    notes: Notes = defaultdict(dict)
    for file in files:
        if (suffix := file.suffix.lower()) in _SUFFIXES:
            notes[file.with_suffix("")][suffix] = file
    return notes


def paired_files(source: SourceFiles) -> Notes:
    """`note_files`, with annotations joined by name to texts in other folders, as in CADEC."""
    notes = note_files(source)
    lone_texts: dict[str, list[Path]] = defaultdict(list)
    for note, files in list(notes.items()):
        if list(files) == [".txt"] and note.name.lower() in _NOT_NOTES:
            source.report.count("files not taken for notes", source.name(notes.pop(note)[".txt"]))
        elif list(files) == [".txt"]:
            lone_texts[note.name].append(note)
    claims: dict[Path, list[Path]] = defaultdict(list)
    for note, files in notes.items():
        if ".txt" in files:
            continue
        if note.name in lone_texts:
            claims[_nearest(note, lone_texts[note.name], source)].append(note)
        elif source.texts is None and source.root == source.path:  # never outside an archive
            texts = (sibling_folder(note, name) / f"{note.name}.txt" for name in _TEXT_FOLDERS)
            if text := next(filter(Path.is_file, texts), None):
                files[".txt"] = text
    for text, claimants in claims.items():
        for files in map(notes.pop, claimants):
            first = next(iter(files.values()))
            if len(claimants) > 1 and _holds_codes(first):
                source.report.count("files of terminology codes (not read)", source.name(first))
            elif shared := notes[text].keys() & files.keys():
                one, other = (source.name(found[min(shared)]) for found in (notes[text], files))
                raise MedrelError(
                    f"{one} and {other} both annotate {source.name(notes[text]['.txt'])}. "
                    "Keep one of those folders in the source."
                )
            else:
                notes[text] |= files
    return notes


def _nearest(note: Path, texts: list[Path], source: SourceFiles) -> Path:
    """The text whose folders are most like the annotations', such as `train/text`."""
    folders = set(note.parent.parts)
    likeness = [len(folders.intersection(text.parent.parts)) for text in texts]
    most = max(likeness)
    best = [text for text, shared in zip(texts, likeness, strict=True) if shared == most]
    if len(best) > 1:
        raise MedrelError(
            f"the annotations of {source.name(note)} could belong to {source.name(best[0])}.txt "
            f"or {source.name(best[1])}.txt. Put them beside their note."
        )
    return best[0]


def _holds_codes(file: Path) -> bool:
    """Whether a file only repeats another's mentions as codes.

    CADEC repeats each file with codes for types, under ids such as TT1, or leaves it empty.
    """
    return file.parent.name.lower() in ("meddra", "sct") or file.read_bytes().startswith(b"TT")
