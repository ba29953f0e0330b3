"""brat standoff: a `.txt` note beside its `.ann`, or its `.a1` and `.a2`. n2c2 is brat."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel

from medrel.document import Document, Entity, Relation, Span
from medrel.errors import MedrelError
from medrel.files import atomic_folder, create_file, note_id_of, safe_file_name
from medrel.formats.assembly import Link, Mention, assemble
from medrel.formats.origin import Origin
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles
from medrel.formats.validation import Label, Offset, parse_json, validate

ANNOTATION_SUFFIXES = (".ann", ".a1", ".a2")
_SUFFIXES = (".txt", *ANNOTATION_SUFFIXES)
_NOT_NOTES = {"readme", "license", "licence"}

# An id ends at a tab. A numbered one may end at a space, which editors make of tabs.
_LINE = re.compile(r" *([TREAMN#*][^\s]*(?= *\t)|[TREAMN#]\d+(?= )|\*(?= ))\s+(.*)")
_TYPE = r"([^\s\x00-\x1f]+)"
_SPAN = r"[0-9]{1,12} +[0-9]{1,12}"
_MENTION = re.compile(rf"{_TYPE}\s+({_SPAN}(?: *; *{_SPAN})*)(?:\s(.*))?")
_RELATION = re.compile(rf"{_TYPE}\s+([^\s:]+):(\S+)\s+([^\s:]+):(\S+) *(?:\t.*)?")
_EVENT = re.compile(r"[^\s:]+(?::(\S+))?(\s.*)?")
_OWN_COMMENT = re.compile(r"AnnotatorNotes (\S+)\tmedrel (\{.*)")
_NOT_KEPT = {
    "A": "attributes",
    "M": "attributes",
    "N": "normalisations",
    "*": "equivalences",
    "#": "comments",
}
_BREAKS_A_LINE = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")
_N2C2_FRAGMENTS = 3  # its scorer misreads a mention with more


class _Comment(BaseModel):
    """What brat has no field for, which medrel keeps in a comment."""

    type: Label | None = None
    spans: tuple[tuple[Offset, Offset], ...] = ()
    mismatched: bool = False


@dataclass
class _Annotations:
    mentions: list[Mention] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    triggers: dict[str, str] = field(default_factory=dict)
    comments: dict[str, _Comment] = field(default_factory=dict)


def note_files(source: SourceFiles) -> dict[Path, dict[str, Path]]:
    """Each note's files by suffix. A source that is one of them brings the others."""
    files = source.files
    if source.root.is_file() and source.root.suffix.lower() in _SUFFIXES:
        companions = map(source.root.with_suffix, [*map(str.upper, _SUFFIXES), *_SUFFIXES])
        files = [*filter(Path.is_file, companions), source.root]
    notes: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if (suffix := file.suffix.lower()) in _SUFFIXES:
            notes[file.with_suffix("")][suffix] = file
    return notes


def read(source: SourceFiles) -> Iterator[Document]:
    notes = note_files(source)
    for note, files in list(notes.items()):
        if note.name.lower() in _NOT_NOTES and list(files) == [".txt"]:
            source.report.count("files not taken for notes", source.name(files[".txt"]))
            del notes[note]
    for note, note_id in source.note_ids(notes).items():
        with source.reading(note_id):
            files = notes[note]
            parts = [files[suffix] for suffix in ANNOTATION_SUFFIXES if suffix in files]
            where = " and ".join(map(source.name, parts or files.values()))
            if not parts:
                source.report.count("notes without an annotation file", where)
            text = source.note_text(note_id, files.get(".txt"), where, f"{note.name}.txt beside it")
            found = _Annotations()
            for part in parts:
                _parse(source.read_text(part, "utf-8-sig"), found, source.name(part), source.report)
            yield assemble(note_id, text, *_resolved(found, text), where, source.report)


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    with atomic_folder(dest) as folder:
        for document in documents:
            name, where = safe_file_name(document.id), f"note {document.id}"
            if note_id_of(name) != document.id:
                report.count("ids too long for a file name (shortened)", where)
            scores = sum(e.score is not None for e in document.entities)
            scores += sum(r.score is not None for r in document.relations)
            report.count("probabilities, which brat cannot hold (not kept)", where, scores)
            report.count(
                "mentions in four or more fragments (kept, but n2c2's scorer misreads them)",
                where,
                sum(len(entity.spans) > _N2C2_FRAGMENTS for entity in document.entities),
            )
            create_file(folder / f"{name}.txt", document.text)
            create_file(folder / f"{name}.ann", "".join(_lines(document)))


def _parse(content: str, found: _Annotations, name: str, report: Report) -> None:
    unquoted = 0  # characters of the last mention that its own line did not quote
    continued: dict[int, list[str]] = defaultdict(list)
    for number, line in enumerate(re.split(r"\r\n|\r|\n", content), start=1):
        if not line.strip():
            continue
        where = f"{name}, line {number}"
        if parts := _LINE.fullmatch(line.removeprefix("\ufeff")):
            _parse_line(parts[1], parts[2], found, where, report)
            unquoted = 0
            if parts[1][0] == "T":
                last = found.mentions[-1]
                unquoted = sum(b - a for a, b in last.entity.spans) - len(last.quote or "")
        elif len(line.strip()) <= unquoted:  # some tools leave a line break in the quote
            continued[len(found.mentions) - 1].append(line)
            unquoted -= len(line.strip())
        else:
            raise MedrelError(f"{where} is not a brat line: expected an id such as T1, and a tab.")
    for position, lines in continued.items():
        mention = found.mentions[position]
        found.mentions[position] = replace(mention, quote=" ".join([mention.quote or "", *lines]))


def _parse_line(name: str, body: str, found: _Annotations, where: str, report: Report) -> None:
    kind = name[0]
    if kind == "T":
        if not (match := _MENTION.fullmatch(body)):
            raise MedrelError(f"{where}: expected a type, start and end after the mention's id.")
        offsets = [int(offset) for offset in match[2].replace(";", " ").split()]
        entity = Entity(name, match[1], tuple(zip(offsets[::2], offsets[1::2], strict=True)))
        found.mentions.append(Mention(entity, (match[3] or "").strip()))
    elif kind == "R":
        if not (match := _RELATION.fullmatch(body)):
            raise MedrelError(f"{where}: expected a type and two arguments such as Arg1:T1.")
        swapped = (match[2].lower(), match[4].lower()) == ("arg2", "arg1")
        head, tail = (match[5], match[3]) if swapped else (match[3], match[5])
        found.links.append(Link(name, Relation(match[1], head, tail, reversed=swapped)))
    elif kind == "E":
        if (match := _EVENT.fullmatch(body)) and match[1]:
            found.triggers[name] = match[1]
        report.count("events (only their triggers are kept)", where)
    elif kind == "#" and (match := _OWN_COMMENT.fullmatch(body)):
        found.comments[match[1]] = validate(_Comment, parse_json(match[2], where), where)
    else:
        report.count(f"{_NOT_KEPT[kind]} (not kept)", where)


def _resolved(found: _Annotations, text: str) -> tuple[list[Mention], list[Link]]:
    """The annotations with medrel's comments applied, and each event replaced by its trigger."""

    def true_type(name: str, written: str) -> str:
        original = found.comments[name].type if name in found.comments else None
        return original if original and _type_name(original) == written else written

    mentions = []
    for mention in found.mentions:
        e = mention.entity
        if comment := found.comments.get(e.id):
            # A mention that was edited since the comment was written keeps the edit.
            spans = comment.spans if _fragments(text, comment.spans) == e.spans else e.spans
            e = Entity(e.id, true_type(e.id, e.type), spans, mismatched=comment.mismatched)
            mention = replace(mention, entity=e)
        mentions.append(mention)
    links = []
    for link in found.links:
        r = link.relation
        head, tail = (found.triggers.get(name, name) for name in (r.head, r.tail))
        links.append(
            Link(link.id, Relation(true_type(link.id, r.type), head, tail, None, r.reversed))
        )
    return mentions, links


def _lines(document: Document) -> Iterator[str]:
    ids = {entity.id: entity.id for entity in document.entities}
    if not all(re.fullmatch(r"T[0-9]+", name) for name in ids):
        ids = {name: f"T{number}" for number, name in enumerate(ids, start=1)}
    comments: dict[str, dict[str, object]] = defaultdict(dict)

    def type_of(name: str, original: str) -> str:
        if _type_name(original) != original:
            comments[name]["type"] = original
        return _type_name(original)

    for entity in document.entities:
        name = ids[entity.id]
        fragments = _fragments(document.text, entity.spans)
        if fragments != entity.spans:
            comments[name]["spans"] = entity.spans
        spans = ";".join(f"{start} {end}" for start, end in fragments)
        quote = _BREAKS_A_LINE.sub(" ", " ".join(document.text[a:b] for a, b in fragments))
        # n2c2's scorer strips each line and then needs three fields, so a blank is spelt out.
        yield f"{name}\t{type_of(name, entity.type)} {spans}\t" + (
            f"{quote}\n" if quote.strip() else "\\n\n"
        )
        if entity.mismatched:
            comments[name]["mismatched"] = True
    for number, relation in enumerate(document.relations, start=1):
        arguments = [f"Arg1:{ids[relation.head]}", f"Arg2:{ids[relation.tail]}"]
        ordered = " ".join(reversed(arguments) if relation.reversed else arguments)
        yield f"R{number}\t{type_of(f'R{number}', relation.type)} {ordered}\n"
    for number, (name, comment) in enumerate(comments.items(), start=1):
        yield f"#{number}\tAnnotatorNotes {name}\tmedrel {json.dumps(comment)}\n"


def _type_name(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f]", "_", name)


def _fragments(text: str, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    """The spans cut at their inner line breaks and tabs, as brat requires and n2c2 does."""
    fragments = []
    for start, end in spans:
        offset = start
        for gap in re.finditer(r"\s+", text[start:end]):
            if gap.start() > 0 and offset + gap.end() < end and _BREAKS_A_LINE.search(gap[0]):
                fragments.append((start, offset + gap.start()))
                start = offset + gap.end()
        fragments.append((start, end))
    return tuple(fragments) if len(fragments) <= _N2C2_FRAGMENTS else spans
