"""Recognising a source's format from what it holds."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Literal

from medrel.errors import MedrelError
from medrel.formats import bioc_xml, brat, jsonl, made
from medrel.formats.source import SourceFiles

Format = Literal["brat", "made", "bioc", "jsonl"]
Syntax = Literal["bioc-xml", "bioc-json", "jsonl"]

_BEGINNING = 1 << 16
_BY_CONTENT: dict[Syntax, re.Pattern[bytes]] = {
    "bioc-xml": re.compile(rb"<.*?(?<=<)(?:!DOCTYPE\s+)?collection[\s>/]", re.DOTALL),
    "bioc-json": re.compile(rb'[\[{].*?"documents"\s*:\s*\[', re.DOTALL),
    "jsonl": re.compile(rb'\{.*?"text"\s*:'),
}
_BY_SUFFIX: dict[str, Syntax] = {".xml": "bioc-xml", ".bioc": "bioc-xml", ".json": "bioc-json"}


def collections(source: SourceFiles) -> dict[Path, Syntax]:
    """The files that hold whole documents. In a folder, only likely suffixes are opened."""
    found: dict[Path, Syntax] = {}
    for file in source.files:
        suffix = file.suffix.lower()
        if suffix in jsonl.SUFFIXES:
            found[file] = "jsonl"
        elif suffix in _BY_SUFFIX or file == source.root:
            with file.open("rb") as stream:
                # Without its zero bytes and byte-order mark, any Unicode markup begins as ASCII.
                start = stream.read(_BEGINNING).replace(b"\0", b"")
            start = start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
            syntax = next((s for s, pattern in _BY_CONTENT.items() if pattern.match(start)), None)
            # A damaged file must fail with its reader's message, not be passed over.
            if not syntax and (file == source.root or (suffix != ".json" and not start)):
                syntax = _BY_SUFFIX.get(suffix)
            if syntax:
                found[file] = syntax
            elif file != source.root:
                source.report.count("XML or JSON files that are not BioC", source.name(file))
    return found


def formats_in(source: SourceFiles, whole: dict[Path, Syntax]) -> list[Format]:
    """The formats present, the one to read first. `whole` is the source's `collections`."""
    found: list[Format] = []
    notes = made.note_files(source)
    is_made = _is_made(source, list(notes.values()))
    if is_made:
        found.append("made")
    if any(files.keys() != {".txt"} for files in brat.note_files(source).values()):
        found.append("brat")
    taken = {files.annotations for files in notes.values()} if is_made else set()
    syntaxes = {syntax for file, syntax in whole.items() if file not in taken}
    if syntaxes - {"jsonl"}:
        found.append("bioc")
    if "jsonl" in syntaxes:
        found.append("jsonl")
    if not found and notes and not any(n.text and n.text.suffix for n in notes.values()):
        found.append("made")  # notes alone, as in the input of MADE's first task
    return found


def nothing_found(source: SourceFiles, format: str | None) -> MedrelError:
    wanted = {
        "brat": "brat (NAME.txt beside NAME.ann)",
        "made": "MADE (corpus/NAME and annotations/NAME.bioc.xml)",
        "bioc": "BioC (a collection as .xml or .json)",
        "jsonl": "JSONL (.jsonl)",
    }
    kinds = Counter(file.suffix.lower() or "without a suffix" for file in source.files)
    found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(5))
    return MedrelError(
        f"{source.path} holds no notes. Looked for "
        f"{wanted[format] if format else ', '.join(wanted.values())}; "
        f"found {f'these files: {found}' if found else 'no files'}."
    )


def _is_made(source: SourceFiles, notes: list[made.NoteFiles]) -> bool:
    """General BioC files may be named like MADE's, but they hold their own text."""
    annotated = [(note.annotations, note.text) for note in notes if note.annotations]
    if any(text and text.absolute().parent.name == made.TEXTS for _, text in annotated):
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
