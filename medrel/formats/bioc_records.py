"""BioC's documents, annotations and relations, which general BioC and MADE share."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from medrel.document import Document, Entity, Relation
from medrel.formats.assembly import Link, Mention
from medrel.formats.bioc_xml import ILLEGAL
from medrel.formats.report import Report
from medrel.formats.validation import Id, Label, Offset, Score, Text, validate
from medrel.schema import MADE

MADE_ROLES = ("annotation 1", "annotation 2")
_SWAPPED_ROLES = (("arg2", "arg1"), ("tail", "head"))
_MADE_HEADS = {r.name: {head for head, _ in r.pairs} for r in MADE.relation_types}
_UNTYPED_MENTION, _UNTYPED_RELATION = "Entity", "Relation"


class _Part(BaseModel):
    infons: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})] = {}


class _Location(BaseModel):
    offset: Offset
    length: Offset


class _Annotation(_Part):
    id: Id | None = None
    text: Text | None = None
    locations: list[_Location] | None = None


class _Node(BaseModel):
    refid: Id
    role: str | None = None


class _Relation(_Part):
    id: Id | None = None
    nodes: list[_Node] | None = None


class _Annotated(_Part):
    annotations: list[_Annotation] | None = None
    relations: list[_Relation] | None = None


class Sentence(_Annotated):
    offset: Offset
    text: Text | None = None


class Passage(Sentence):
    sentences: list[Sentence] | None = None


class BiocDocument(_Annotated):
    id: Id | None = None
    passages: list[Passage] | None = None

    def parts(self) -> Iterator[tuple[int, _Annotated]]:
        """Everything that can hold annotations, with the number of its passage."""
        for number, passage in enumerate(self.passages or (), start=1):
            yield number, passage
            yield from ((number, sentence) for sentence in passage.sentences or ())
        yield 0, self


class _Infons(BaseModel, extra="allow"):
    type: Label | None = None
    score: Score | None = Field(None, alias="medrel:score")
    mismatched: bool = Field(False, alias="medrel:mismatched")
    head_first: bool | None = Field(None, alias="medrel:head_first")


def annotations_of(
    record: BiocDocument, where: str, report: Report, made: bool = False
) -> tuple[list[Mention], list[Link]]:
    """A document's annotations at every level. Relations in MADE's shape go by entity types."""

    def infons_of(item: _Annotation | _Relation, fallback: str) -> tuple[str, _Infons]:
        stated = {key: value for key, value in item.infons.items() if value not in ("", None)}
        for key in ("Type", "relation", "relation type"):
            if key in stated and "type" not in stated:
                stated["type"] = stated.pop(key)
        infons = validate(_Infons, stated, f"{where}, infons of {item.id}")
        report.count("other infons (not kept)", where, len(infons.model_extra or ()))
        report.count(f"items without a type infon (read as {fallback})", where, not infons.type)
        return infons.type or fallback, infons

    mentions, links = [], []
    for scope, part in record.parts():
        others = sum(not key.startswith("medrel:") for key in part.infons)
        report.count("other infons (not kept)", where, others)
        for item in part.annotations or ():
            kind, infons = infons_of(item, _UNTYPED_MENTION)
            spans = tuple((at.offset, at.offset + at.length) for at in item.locations or ())
            entity = Entity(item.id or "", kind, spans, infons.score, infons.mismatched)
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
            links.append(Link(link.id or "without an id", relation, scope))
    return mentions, links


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
            "infons": _infons(entity)
            | ({"medrel:mismatched": "true"} if entity.mismatched else {}),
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


def _head_is_first(relation_type: str, first: str | None, second: str | None) -> bool:
    """MADE lists the attribute second, unless the entity types say otherwise."""
    heads = _MADE_HEADS.get(relation_type, set())
    return first in heads and second not in heads


def _infons(item: Entity | Relation) -> dict[str, str]:
    score = {} if item.score is None else {"medrel:score": str(float(item.score))}
    return {"type": ILLEGAL.sub("_", item.type)} | score
