"""Recognising a source's format from what it holds."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from medrel.errors import MedrelError
from medrel.formats import bioc_xml, brat_files, made_files
from medrel.formats.json_detection import first_records, format_of_records, is_export
from medrel.formats.json_lines import SUFFIXES
from medrel.formats.names import DESCRIPTIONS, READ_FORMATS, Format, all_formats
from medrel.formats.source import SourceFiles, beginning
from medrel.formats.validation import parse_json

_BIOC_XML = re.compile(rb"<.*?(?<=<)(?:!DOCTYPE\s+)?collection[\s>/]", re.DOTALL)
_BIOC_JSON = re.compile(rb'[\[{].*?"(?:documents|PubTator3|passages)"\s*:\s*\[', re.DOTALL)
_COLLECTION_KEY = re.compile(rb'[\[\s]*\{\s*"(?:source|date|key|documents|PubTator3)"')
_XML_SUFFIXES = (".xml", ".bioc")


def collections(source: SourceFiles) -> dict[Path, Format]:
    """The files that hold whole documents. In a folder, only likely suffixes are opened."""
    found: dict[Path, Format] = {}
    for file in source.files:
        suffix, is_source = file.suffix.lower(), file == source.root
        if suffix in SUFFIXES:
            found[file] = format_of_records(file) or "jsonl"
        elif suffix in (*_XML_SUFFIXES, ".json") or is_source:
            start = beginning(file)
            if format := _format_of_content(file, start):
                found[file] = format
            elif suffix in _XML_SUFFIXES and (is_source or not start):
                found[file] = "bioc"  # A damaged file must fail with its reader's message.
            elif not is_source and not start.startswith(b"<View"):  # Label Studio's config
                source.report.count("XML or JSON files in no known format", source.name(file))
    return _without_superseded_tasks(found, source)


def formats_in(source: SourceFiles, whole: Mapping[Path, Format]) -> list[Format]:
    """The formats present, the one to read first. `whole` is the source's `collections`."""
    found: list[Format] = []
    notes = made_files.note_files(source)
    is_made = _is_made(source, list(notes.values()))
    if is_made:
        found.append("made")
    if any(files.keys() != {".txt"} for files in brat_files.note_files(source).values()):
        found.append("brat")
    taken = {files.annotations for files in notes.values()} if is_made else set()
    others = {format for file, format in whole.items() if file not in taken}
    found += [format for format in READ_FORMATS if format in others]
    if not found and notes and not any(n.text and n.text.suffix for n in notes.values()):
        found.append("made")  # notes alone, as in the input of MADE's first task
    return found


def nothing_found(source: SourceFiles, format: Format | None) -> MedrelError:
    is_json = source.root.is_file() and source.root.suffix.lower() == ".json"
    if is_json and not any(first_records(source.root)):
        parse_json(source.root.read_bytes(), str(source.path))  # It may be damaged.
    kinds = Counter(file.suffix.lower() or "without a suffix" for file in source.files)
    found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(5))
    return MedrelError(
        f"{source.path} holds no notes in a known format. Looked for "
        f"{DESCRIPTIONS[format] if format else all_formats()}; "
        f"found {f'these files: {found}' if found else 'no files'}."
    )


def _format_of_content(file: Path, start: bytes) -> Format | None:
    if _BIOC_XML.match(start):
        return "bioc"
    if not start.startswith((b"{", b"[")):
        return None
    if _COLLECTION_KEY.match(start) and _BIOC_JSON.match(start):
        return "bioc"  # One object holds it all, so it is not parsed to tell.
    format = format_of_records(file)
    if format == "jsonl" and start.startswith(b"["):
        return None
    return format or ("bioc" if _BIOC_JSON.match(start) else None)


def _without_superseded_tasks(found: dict[Path, Format], source: SourceFiles) -> dict[Path, Format]:
    """Leave out Label Studio's uncorrected tasks, which are often saved beside their export."""
    tasks = [file for file, format in found.items() if format == "label-studio"]
    if len(tasks) < 2:
        return found
    imports = [file for file in tasks if not any(map(is_export, first_records(file)))]
    if len(imports) == len(tasks):
        return found
    for file in imports:
        source.report.count("files of tasks beside an export (not read)", source.name(file))
        del found[file]
    return found


def _is_made(source: SourceFiles, notes: list[made_files.NoteFiles]) -> bool:
    """Whether the files are MADE's.

    General BioC files may be named like MADE's, but they hold their own text.
    """
    annotated = [(note.annotations, note.text) for note in notes if note.annotations]
    if any(text and text.absolute().parent.name == made_files.TEXTS for _, text in annotated):
        return True
    has_text_element = False
    for file, _ in annotated:
        with closing(bioc_xml.read_records(file, source.name(file))) as records:
            for record in records:
                passages = record.get("passages", ())
                if any(p.get("text", "").strip() or "sentences" in p for p in passages):
                    return False
                if any(p.get("annotations") and not p.get("text") for p in passages):
                    return True
                has_text_element |= any("text" in p for p in passages)
    return bool(annotated) and not has_text_element
