"""BioC's documents, annotations and relations, which general BioC and MADE share."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from medrel.document import Document, Entity, Relation, Span
from medrel.formats.assembly import Link, Mention
from medrel.formats.bioc_xml import ILLEGAL
from medrel.formats.inception import with_labels
from medrel.formats.offsets import agrees, countings
from medrel.formats.report import Report
from medrel.formats.validation import Id, Label, Offset, Score, Shape, Text, validate
from medrel.schema import MADE

MADE_ROLES = ("annotation 1", "annotation 2")
_SWAPPED_ROLES = (("arg2", "arg1"), ("tail", "head"), ("target", "source"))
_MADE_HEADS = {r.name: {head for head, _ in r.pairs} for r in MADE.relation_types}
_UNTYPED_MENTION, _UNTYPED_RELATION = "Entity", "Relation"
_TYPE_KEYS = ("type", "Type", "relation", "relation type")
# Terminology codes and bookkeeping, as PubTator and TeamTat write them.
_NOT_ATTRIBUTES = re.compile(
    r"(?:.*[ _:-])?(?:identifier|ids?|cui|mesh|omim|umls|snomed|rxnorm|rxcui|meddra|chebi|taxonomy)"
    r"|ncbi.*|normalized|accession|database|biotype|name|valid|annotator|updated_at|medrel:.*",
    re.IGNORECASE,
)
_ATTRIBUTE, _ATTRIBUTE_SCORE = "medrel:attribute:", "medrel:score:"


class _Part(Shape):
    infons: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})] = Field(
        default_factory=dict
    )


class _Location(Shape):
    offset: Offset
    length: Offset


class _Annotation(_Part):
    id: Id | None = None
    text: Text | None = None
    locations: list[_Location] | None = None

    def spans(self, shift: int = 0) -> tuple[Span, ...]:
        starts = ((at.offset + shift, at.length) for at in self.locations or ())
        return tuple((start, start + length) for start, length in starts)


class _Node(Shape):
    refid: Id
    role: str | None = None


class _Relation(_Part):
    id: Id | None = None
    nodes: list[_Node] | None = None


class _Annotated(_Part):
    annotations: list[_Annotation] | None = None
    relations: list[_Relation] | None = None


class Sentence(_Annotated):
    """A BioC sentence: its `text`, which starts at `offset` in the document."""

    offset: Offset
    text: Text | None = None


class Passage(Sentence):
    """A BioC passage, which holds text of its own or sentences."""

    sentences: list[Sentence] | None = None


class BiocDocument(_Annotated):
    """A BioC document, as XML and JSON both state it."""

    id: Id | None = None
    passages: list[Passage] | None = None

    def parts(self) -> Iterator[tuple[int, _Annotated]]:
        """Everything that can hold annotations, with the number of its passage."""
        for number, passage in enumerate(self.passages or (), start=1):
            yield number, passage
            yield from ((number, sentence) for sentence in passage.sentences or ())
        yield 0, self


class _Infons(Shape):
    type: Label | None = None
    score: Score | None = Field(None, alias="medrel:score")
    mismatched: bool = Field(False, alias="medrel:mismatched")
    head_first: bool | None = Field(None, alias="medrel:head_first")
    attributes: dict[Label, Label]
    attribute_scores: dict[Label, Score]


_OWN_KEYS = {"type", *(field.alias for field in _Infons.model_fields.values())}


def annotations_of(
    record: BiocDocument, where: str, report: Report, made: bool = False
) -> tuple[list[Mention], list[Link]]:
    """A document's annotations at every level. Relations in MADE's shape go by entity types."""

    def infons_of(item: _Annotation | _Relation, fallback: str) -> tuple[str, _Infons]:
        stated = {key: value for key, value in item.infons.items() if value not in ("", None)}
        stated["type"] = next((stated.pop(key) for key in _TYPE_KEYS if key in stated), None)
        attributes, scores, others = _attributes(stated)
        stated |= {"attributes": attributes, "attribute_scores": scores}
        infons = validate(_Infons, stated, f"{where}, infons of {item.id}")
        report.count("other infons (not kept)", where, others)
        report.count(f"items without a type infon (read as {fallback})", where, not infons.type)
        return infons.type or fallback, infons

    mentions, links = [], []
    relative = _counts_from_each_part(record)
    report.count("notes whose offsets counted from each sentence (recounted)", where, relative)
    for scope, part in record.parts():
        report.count("other infons (not kept)", where, len(part.infons) if scope else 0)
        shift = part.offset if relative and isinstance(part, Sentence) else 0
        for item in part.annotations or ():
            kind, infons = infons_of(item, _UNTYPED_MENTION)
            entity = Entity(
                item.id or "",
                kind,
                item.spans(shift),
                infons.score,
                infons.mismatched,
                infons.attributes,
                {n: p for n, p in infons.attribute_scores.items() if n in infons.attributes},
            )
            mentions.append(Mention(entity, item.text, scope))
    types = {mention.entity.id: mention.entity.type for mention in mentions}
    for scope, part in record.parts():
        for link in part.relations or ():
            if not link.nodes or len(link.nodes) != 2:
                what = "with other than two nodes" if link.nodes else "between concepts"
                report.count(f"relations {what} (not kept)", where)
                continue
            kind, infons = infons_of(link, _UNTYPED_RELATION)
            first, second = (node.refid for node in link.nodes)
            roles = tuple((node.role or "").lower() for node in link.nodes)
            if made or roles == MADE_ROLES:
                head_first = infons.head_first
                if head_first is None:
                    head_first = _head_is_first(kind, types.get(first), types.get(second))
                unusual = head_first
            else:
                unusual = roles in _SWAPPED_ROLES
                head_first = not unusual
            head, tail = (first, second) if head_first else (second, first)
            relation = Relation(kind, head, tail, infons.score, unusual)
            links.append(Link(link.id or "without an id", relation, scope, infons.attributes))
    return with_labels(mentions, links, where, report)


def annotation_records(
    document: Document, quote: Callable[[Entity], str], made: bool = False
) -> dict[str, list[dict[str, Any]]]:
    """A document's entities and relations, as the two lists of a BioC passage."""
    ids = {entity.id: entity.id for entity in document.entities}
    if not all(name and name.isprintable() for name in ids):
        ids = {name: str(number) for number, name in enumerate(ids, start=1)}
    types = {entity.id: entity.type for entity in document.entities}
    annotations = [
        {
            "id": ids[entity.id],
            "infons": _infons(entity) | _mention_infons(entity),
            "locations": [{"offset": a, "length": b - a} for a, b in entity.spans],
            "text": quote(entity),
        }
        for entity in document.entities
    ]
    relations = []
    for number, relation in enumerate(document.relations, start=1):
        infons = _infons(relation)
        head_first = relation.reversed == made
        first, second = (relation.head, relation.tail)[:: 1 if head_first else -1]
        roles = MADE_ROLES if made else ("Arg1", "Arg2")[:: 1 if head_first else -1]
        if made and head_first != _head_is_first(relation.type, types[first], types[second]):
            infons["medrel:head_first"] = str(head_first).lower()
        nodes = [{"refid": ids[n], "role": r} for n, r in zip((first, second), roles, strict=True)]
        relations.append({"id": f"R{number}", "infons": infons, "nodes": nodes})
    return {"annotations": annotations, "relations": relations}


def _attributes(infons: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], int]:
    """The attributes among infons, their probabilities, and how many infons are something else."""
    attributes, scores, others = {}, {}, 0
    for key, value in infons.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if key.startswith(_ATTRIBUTE):
            attributes[key.removeprefix(_ATTRIBUTE)] = value
        elif key.startswith(_ATTRIBUTE_SCORE):
            scores[key.removeprefix(_ATTRIBUTE_SCORE)] = value
        elif key in _OWN_KEYS:
            continue
        elif isinstance(value, list | dict) or not _is_attribute(key, text):
            others += 1
        else:
            attributes[key] = text
    return attributes, scores, others


def _is_attribute(key: str, value: str) -> bool:
    is_named = all(text.strip() and text.isprintable() for text in (key, value))
    return is_named and key not in _TYPE_KEYS and not _NOT_ATTRIBUTES.fullmatch(key)


def _counts_from_each_part(record: BiocDocument) -> bool:
    """Whether offsets count from their own sentence or passage, as INCEpTION's do."""
    absolute = relative = 0
    for _, part in record.parts():
        if isinstance(part, Sentence) and part.offset and part.text and part.annotations:
            quoted = [item for item in part.annotations if item.text and item.locations]
            absolute += (agreeing := _agreeing(part.text, quoted, -part.offset))
            if agreeing < len(quoted):
                relative += _agreeing(part.text, quoted, 0)
    return relative > absolute


def _agreeing(text: str, items: list[_Annotation], shift: int) -> int:
    """How many quotes are at their shifted offsets in `text`, under the best way of counting."""
    items = [item for item in items if min(item.spans(shift))[0] >= 0]
    most = 0
    for counting in countings(text):
        places = counting.to_characters(text, [item.spans(shift) for item in items])
        found = (agrees(text, at, item.text) for at, item in zip(places, items, strict=True))
        if (most := max(most, sum(found))) == len(items):
            break
    return most


def _head_is_first(relation_type: str, first: str | None, second: str | None) -> bool:
    """Whether a relation's first argument is its head.

    MADE lists the attribute second, unless the entity types say otherwise.
    """
    heads = _MADE_HEADS.get(relation_type, set())
    return first in heads and second not in heads


def _infons(item: Entity | Relation) -> dict[str, str]:
    score = {} if item.score is None else {"medrel:score": str(float(item.score))}
    return {"type": ILLEGAL.sub("_", item.type)} | score


def _mention_infons(entity: Entity) -> dict[str, str]:
    infons = {
        name if _is_attribute(name, value) else _ATTRIBUTE + name: value
        for name, value in entity.attributes.items()
    }
    infons |= {_ATTRIBUTE_SCORE + n: str(float(p)) for n, p in entity.attribute_scores.items()}
    infons |= {"medrel:mismatched": "true"} if entity.mismatched else {}
    return {ILLEGAL.sub("_", key): ILLEGAL.sub("_", value) for key, value in infons.items()}
