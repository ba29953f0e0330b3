"""The regions and relations of one Label Studio annotation, as mentions and links."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from medrel.document import Entity, Relation
from medrel.errors import MedrelError
from medrel.formats.assembly import UNLABELLED, Link, Mention
from medrel.formats.label_studio.config import SAME_MENTION, attribute_name
from medrel.formats.report import Report
from medrel.formats.validation import Id, Label, Offset, Score, Shape, Text, validate
from medrel.schema import Schema


class _Value(Shape):
    start: Any = None
    end: Any = None
    text: Any = None
    labels: list[Label] | None = None
    choices: list[Label] | None = None


class _Place(Shape):
    start: Offset
    end: Offset
    text: Text | None = None


class Result(Shape):
    """A region's label, one of its attributes, or a relation."""

    id: Id = ""
    type: str
    from_name: Label = "label"
    to_name: str | None = None
    value: _Value | None = None
    score: Score | None = None
    origin: str | None = None
    from_id: Id = ""
    to_id: Id = ""
    direction: Literal["right", "left", "bi"] | None = None
    labels: list[Label] | None = None

    @property
    def is_untouched(self) -> bool:
        """Whether it is as the model gave it, so that its probability still holds."""
        return self.origin in (None, "prediction")


class _StoredRelation(Shape):
    type: str
    head: str
    tail: str
    score: Score | None = None
    reversed: bool = False


class Extras(Shape):
    """What Label Studio has no field for, which medrel keeps in a task's `meta`.

    `nuls` are the places of NUL characters, written as spaces. `mismatched` holds the ids of
    mentions that contradict the note, and `relations` what else is known of each link.
    """

    nuls: list[int] = Field(default_factory=list)
    mismatched: set[str] = Field(default_factory=set)
    relations: list[_StoredRelation] = Field(default_factory=list)


def annotations_of(
    results: Sequence[Result], extras: Extras, schema: Schema | None, where: str, report: Report
) -> tuple[list[Mention], list[Link]]:
    relations = [result for result in results if result.type == "relation"]
    regions = _regions([r for r in results if r.type != "relation"], extras, where, report)
    mentions, owners = _joined(regions, relations, where)
    types = {mention.entity.id: mention.entity.type for mention in mentions}
    stored = {(r.type, r.head, r.tail): r for r in extras.relations}
    edited = {owners.get(result.id) for result in results if not result.is_untouched}
    links = []
    for result in relations:
        ends = [owners.get(name, name) for name in (result.from_id, result.to_id)]
        head, tail = reversed(ends) if result.direction == "left" else ends
        for label in result.labels or [UNLABELLED]:
            if label == SAME_MENTION:
                continue
            relation = Relation(label, head, tail)
            if schema and head in types and tail in types:
                relation = _as_schema_has_it(relation, types, schema, bool(edited & {head, tail}))
                turned, relabelled = relation.head != head, label not in (relation.type, UNLABELLED)
                report.count("relations drawn backwards (turned round)", where, turned)
                report.count("relations relabelled to follow their mentions", where, relabelled)
            if known := stored.get((relation.type, relation.head, relation.tail)):
                relation = replace(relation, score=known.score, reversed=known.reversed)
            links.append(Link(f"{head} to {tail}", relation))
    return mentions, links


def _regions(
    results: Sequence[Result], extras: Extras, where: str, report: Report
) -> list[Mention]:
    """A mention for each label of each region. Its other controls give its attributes."""
    by_region: dict[str | int, list[Result]] = defaultdict(list)
    for number, result in enumerate(results):
        if result.type != "labels" and result.type.endswith("labels"):
            raise MedrelError(
                f"{where} has regions that are not in plain text. medrel reads <Labels> on <Text>."
            )
        by_region[result.id or number].append(result)
    return [m for parts in by_region.values() for m in _mentions(parts, extras, where, report)]


def _mentions(
    parts: Sequence[Result], extras: Extras, where: str, report: Report
) -> Iterator[Mention]:
    main = next((part for part in parts if part.value and part.value.labels), None)
    attributes, scores = {}, {}
    for part in parts:
        values = part.value and (part.value.choices or part.value.labels)
        if main is None or not values:
            report.count("answers that are no mention's label or choice (not kept)", where)
        elif part is not main:
            attributes[name := attribute_name(part.from_name)] = ", ".join(values)
            if part.score is not None and part.is_untouched:
                scores[name] = part.score
    if main is None or main.value is None:
        return
    place = validate(_Place, vars(main.value), f"{where}, region {main.id}")
    score = main.score if main.is_untouched else None
    mismatched = main.is_untouched and main.id in extras.mismatched
    for number, label in enumerate(main.value.labels or ()):
        name, spans = "" if number else main.id, ((place.start, place.end),)
        yield Mention(Entity(name, label, spans, score, mismatched, attributes, scores), place.text)


def _joined(
    regions: Sequence[Mention], relations: Sequence[Result], where: str
) -> tuple[list[Mention], dict[str, str]]:
    """The mentions with their fragments joined, and the mention that each region is part of."""
    groups = {m.entity.id: [number] for number, m in enumerate(regions) if m.entity.id}
    for r in relations:
        if SAME_MENTION in (r.labels or ()) and r.from_id in groups and r.to_id in groups:
            small, large = sorted((groups[r.from_id], groups[r.to_id]), key=len)
            if small is not large:
                large += small
                groups |= {regions[number].entity.id: large for number in small}
    mentions = []
    owners: dict[str, str] = {}
    for number, region in enumerate(regions):
        if region.entity.id in owners:
            continue
        parts = [regions[n] for n in sorted(groups.get(region.entity.id, [number]))]
        owners |= {part.entity.id: region.entity.id for part in parts if part.entity.id}
        mentions.append(_whole(parts, where) if len(parts) > 1 else region)
    return mentions, owners


def _whole(parts: Sequence[Mention], where: str) -> Mention:
    first = parts[0].entity
    if other := next((p.entity for p in parts if p.entity.type != first.type), None):
        raise MedrelError(
            f"{where}: the regions {first.id} and {other.id} are joined as the same mention, but "
            f"are labelled {first.type} and {other.type}. Give them one label."
        )
    # medrel gives only the first fragment attributes, so one on a later fragment is a correction.
    later = {name: value for part in parts[1:] for name, value in part.entity.attributes.items()}
    scores = {name: p for name, p in first.attribute_scores.items() if name not in later}
    in_order = sorted(parts, key=lambda part: part.entity.spans)
    spans = tuple(part.entity.spans[0] for part in in_order)
    quotes = [part.quote for part in in_order]
    quote = " ".join(filter(None, quotes)) if all(quotes) else None
    attributes = {**first.attributes, **later}
    return Mention(
        replace(first, spans=spans, attributes=attributes, attribute_scores=scores), quote
    )


def _as_schema_has_it(
    relation: Relation, types: Mapping[str, str], schema: Schema, is_edited: bool
) -> Relation:
    """Mend what the mentions' types settle.

    People draw an arrow from either end, leave off its label, or change a mention's type
    (`is_edited`) and not its arrow's.
    """
    ends = (relation.head, relation.tail)
    ways = [(schema.allowed(types[a], types[b]), a, b) for a, b in (ends, ends[::-1])]
    for allowed, head, tail in ways:
        if relation.type in allowed:
            return Relation(relation.type, head, tail)
    if relation.type == UNLABELLED or (is_edited and relation.type in schema.relation_names):
        allowed, head, tail = ways[0] if ways[0][0] else ways[1]
        if len(allowed) == 1:
            return Relation(allowed[0], head, tail)
    return relation
