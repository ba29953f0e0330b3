"""brat standoff: a `.txt` note beside its `.ann`, or its `.a1` and `.a2`. n2c2 is brat."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from medrel.document import Document, Entity, Relation, Span
from medrel.errors import MedrelError
from medrel.files import atomic_folder, create_file
from medrel.formats.assembly import Link, Mention, assemble
from medrel.formats.brat_config import FLAG, annotation_conf, brat_name, visual_conf
from medrel.formats.brat_files import ANNOTATION_SUFFIXES, paired_files
from medrel.formats.inception import with_labels
from medrel.formats.origin import Origin
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles, file_name
from medrel.formats.validation import Label, Offset, Shape, parse_json, validate

# An id ends at a tab. A numbered one may end at a space, which editors make of tabs.
_LINE = re.compile(r" *([TREAMN#*][^\s]*(?= *\t)|[TREAMN#]\d+(?= )|\*(?= ))\s+(.*)")
_TYPE = r"([^\s\x00-\x1f]+)"
_SPAN = r"[0-9]{1,12} +[0-9]{1,12}"
_MENTION = re.compile(rf"{_TYPE}\s+({_SPAN}(?: *; *{_SPAN})*)(?:\s(.*))?")
_RELATION = re.compile(rf"{_TYPE}\s+([^\s:]+):(\S+)\s+([^\s:]+):(\S+) *(?:\t.*)?")
_WITHOUT_SPAN = re.compile(r"(?:[^\s\x00-\x1f]+(?: +-1 +-1)?)? *(?:\t.*)?")
_ARGUMENT = re.compile(r"([^\s\x00-\x1f:]+):(\S+)")
_ATTRIBUTE = re.compile(rf"{_TYPE}\s+(\S+) *([^\x00-\x1f]*)(?:\t.*)?")
_OWN_COMMENT = re.compile(r"AnnotatorNotes (\S+)\tmedrel (\{.*)")
_NOT_KEPT = {"N": "normalisations", "*": "equivalences", "#": "comments"}
_BREAKS_A_LINE = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")
_N2C2_FRAGMENTS = 3  # its scorer misreads a mention with more


class _Comment(Shape):
    """What brat has no field for, which medrel keeps in a comment."""

    type: Label | None = None
    spans: tuple[tuple[Offset, Offset], ...] = ()
    mismatched: bool = False
    attributes: dict[Label, Label] = Field(default_factory=dict)
    """Those whose names or values had to be respelt."""


@dataclass
class _Annotations:
    mentions: list[Mention] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    triggers: dict[str, str] = field(default_factory=dict)
    arguments: list[Link] = field(default_factory=list)
    """From each argument of an event to that event."""
    attributes: list[tuple[str, str, str]] = field(default_factory=list)
    """The id that has each, its name and its value."""
    comments: dict[str, _Comment] = field(default_factory=dict)


def read(source: SourceFiles) -> Iterator[Document]:
    notes = paired_files(source)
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
            mentions, links = _resolved(found, text, where, source.report)
            mentions, links = with_labels(mentions, links, where, source.report)
            yield assemble(note_id, text, mentions, links, where, source.report)


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    stated = origin.schema.attributes if origin.schema else ()
    with_values = {attribute.name for attribute in stated if attribute.values != (FLAG,)}
    with atomic_folder(dest) as folder:

        def written() -> Iterator[Document]:
            for document in documents:
                name = file_name(document, report)
                _count_losses(document, report)
                create_file(folder / f"{name}.txt", document.text)
                create_file(folder / f"{name}.ann", "".join(_lines(document, with_values)))
                yield document

        schema = origin.schema_with(written())
        create_file(folder / "annotation.conf", annotation_conf(schema))
        create_file(folder / "visual.conf", visual_conf(schema))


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
            if _WITHOUT_SPAN.fullmatch(body):
                found.mentions.append(Mention(Entity(name, "", ()), None))
                return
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
        _parse_event(name, body, found)
    elif kind in "AM":
        if not (match := _ATTRIBUTE.fullmatch(body)):
            raise MedrelError(f"{where}: expected an attribute's name and the id that has it.")
        found.attributes.append((match[2], match[1], match[3].strip() or FLAG))
    elif kind == "#" and (match := _OWN_COMMENT.fullmatch(body)):
        found.comments[match[1]] = validate(_Comment, parse_json(match[2], where), where)
    else:
        report.count(f"{_NOT_KEPT[kind]} (not kept)", where)


def _parse_event(name: str, body: str, found: _Annotations) -> None:
    first, *others = body.partition("\t")[0].split() or [""]
    if trigger := _ARGUMENT.fullmatch(first):
        found.triggers[name] = trigger[2]
    arguments = [match.groups() for match in map(_ARGUMENT.fullmatch, others) if match]
    roles = {role for role, _ in arguments}
    for role, argument in arguments:
        stem = role.rstrip("0123456789")  # brat numbers a repeated role: Theme, Theme2
        found.arguments.append(
            Link(name, Relation(stem if stem in roles else role, argument, name))
        )


def _resolved(
    found: _Annotations, text: str, where: str, report: Report
) -> tuple[list[Mention], list[Link]]:
    """The annotations with their attributes and medrel's comments. An event is its trigger."""
    known = {m.entity.id for m in found.mentions} | {link.id for link in found.links}
    attributes: dict[str, dict[str, str]] = defaultdict(dict)
    for target, name, value in found.attributes:
        target = found.triggers.get(target, target)
        if target not in known:
            report.count("attributes of no mention (not kept)", where)
        elif attributes[target].setdefault(name, value) != value:
            report.count("further values of an attribute (not kept)", f"{where}, {target}")

    def true_type(name: str, written: str) -> str:
        original = found.comments[name].type if name in found.comments else None
        return original if original and brat_name(original) == written else written

    def between_triggers(relation: Relation) -> Relation:
        head, tail = (found.triggers.get(name, name) for name in (relation.head, relation.tail))
        return Relation(relation.type, head, tail, reversed=relation.reversed)

    mentions = []
    for mention in found.mentions:
        e = mention.entity
        if e.id in attributes:
            e = replace(e, attributes=attributes[e.id])
        if comment := found.comments.get(e.id):
            # A mention that was edited since the comment was written keeps the edit.
            names = {brat_name(name): name for name in comment.attributes}
            values = {brat_name(value): value for value in comment.attributes.values()}
            e = replace(
                e,
                type=true_type(e.id, e.type),
                spans=comment.spans if _fragments(text, comment.spans) == e.spans else e.spans,
                mismatched=comment.mismatched,
                attributes={names.get(n, n): values.get(v, v) for n, v in e.attributes.items()},
            )
        mentions.append(Mention(e, mention.quote))
    links = []
    for link in found.links:
        relation = replace(
            between_triggers(link.relation), type=true_type(link.id, link.relation.type)
        )
        links.append(Link(link.id, relation, attributes=attributes.get(link.id, {})))
    # Events that share a trigger may repeat an argument.
    arguments = {between_triggers(link.relation): link.id for link in found.arguments}
    return mentions, links + [Link(name, relation) for relation, name in arguments.items()]


def _count_losses(document: Document, report: Report) -> None:
    where = f"note {document.id}"
    scores = sum((e.score is not None) + len(e.attribute_scores) for e in document.entities)
    scores += sum(r.score is not None for r in document.relations)
    report.count("probabilities, which brat cannot hold (not kept)", where, scores)
    report.count(
        "mentions in four or more fragments (kept, but n2c2's scorer misreads them)",
        where,
        sum(len(entity.spans) > _N2C2_FRAGMENTS for entity in document.entities),
    )


def _lines(document: Document, with_values: Collection[str]) -> Iterator[str]:
    ids = {entity.id: entity.id for entity in document.entities}
    if not all(re.fullmatch(r"T[0-9]+", name) for name in ids):
        ids = {name: f"T{number}" for number, name in enumerate(ids, start=1)}
    comments: dict[str, dict[str, Any]] = defaultdict(dict)

    def type_of(name: str, original: str) -> str:
        if brat_name(original) != original:
            comments[name]["type"] = original
        return brat_name(original)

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
    attributes = ((e, *item) for e in document.entities for item in e.attributes.items())
    for number, (entity, name, value) in enumerate(attributes, start=1):
        if (brat_name(name), brat_name(value)) != (name, value):
            comments[ids[entity.id]].setdefault("attributes", {})[name] = value
        stated = "" if value == FLAG and name not in with_values else f" {brat_name(value)}"
        yield f"A{number}\t{brat_name(name)} {ids[entity.id]}{stated}\n"
    for number, (name, comment) in enumerate(comments.items(), start=1):
        yield f"#{number}\tAnnotatorNotes {name}\tmedrel {json.dumps(comment)}\n"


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
