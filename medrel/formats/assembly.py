"""From annotations as a file states them to a consistent `Document`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from medrel.document import Document, Entity, Relation, Span
from medrel.errors import MedrelError
from medrel.formats.offsets import Counting, agrees, countings, likely_cause
from medrel.formats.report import Report

CONTRADICTING = "mentions that contradict their note (kept, but not trained on)"
UNLABELLED = ""
"""The type of a link that its file gives none. `assemble` names it after its mentions' types."""
_MORE_THAN_A_FEW = 5


@dataclass(frozen=True, slots=True)
class Mention:
    """An entity with the file's own id and offsets, and the words that the file quotes."""

    entity: Entity
    quote: str | None
    scope: int = 0
    """Its part of the file. Some BioC corpora number each passage's annotations afresh."""


@dataclass(frozen=True, slots=True)
class Link:
    """A relation between the file's own ids."""

    id: str
    relation: Relation
    scope: int = 0
    attributes: Mapping[str, str] = field(default_factory=dict)
    """A `Relation` has none, but some tools put its label among them."""


Layout = tuple[str, Counting]
"""A note's text, and one way in which its file's offsets may count it."""


def assemble(
    note_id: str,
    text: str | Iterable[Layout],
    mentions: Sequence[Mention],
    links: Sequence[Link],
    where: str,
    report: Report,
) -> Document:
    """A document with unique entity ids, non-empty spans within its text and no dangling link."""
    layouts = ((text, c) for c in countings(text)) if isinstance(text, str) else text
    mentions = _without_empty_spans(mentions, where, report)
    note, spans, wrong = _best_fit(layouts, mentions, where, report)
    if wrong and not note:
        raise MedrelError(f"{where} has annotations, but its note is empty.")
    if len(wrong) == len(mentions) > 1 or len(wrong) >= max(_MORE_THAN_A_FEW, len(mentions) / 2):
        quotes = [(spans[n][0][0], mentions[n].quote or "") for n in sorted(wrong)]
        raise MedrelError(
            f"{where}: {len(wrong)} of {len(mentions)} mentions contradict the note, however its "
            f"offsets are counted. Probably {likely_cause(note, quotes)}."
        )
    ids = _unique_ids(mentions, where, report)
    entities = tuple(
        replace(e, id=ids[n], spans=_within(note, spans[n]), mismatched=e.mismatched or n in wrong)
        for n, e in enumerate(mention.entity for mention in mentions)
    )
    report.flag(CONTRADICTING, where, [entity.id for entity in entities if entity.mismatched])
    beyond = [ids[n] for n in sorted(wrong) if max(end for _, end in spans[n]) > len(note)]
    report.flag("mentions beyond the end of their note (moved inside it)", where, beyond)
    return Document(note_id, note, entities, _resolve(links, mentions, entities, where, report))


def _without_empty_spans(mentions: Sequence[Mention], where: str, report: Report) -> list[Mention]:
    kept, empty = [], []
    for mention in mentions:
        entity = mention.entity
        if any(start > end for start, end in entity.spans):
            raise MedrelError(f"{where}: the mention {entity.id} ends before it starts.")
        spans = tuple((start, end) for start, end in entity.spans if start < end)
        if not spans:
            empty.append(entity.id or "one without an id")
        elif spans == entity.spans:
            kept.append(mention)
        else:
            kept.append(replace(mention, entity=replace(entity, spans=spans)))
    report.flag("mentions that cover no text (not kept)", where, empty)
    return kept


def _best_fit(
    layouts: Iterable[Layout], mentions: Sequence[Mention], where: str, report: Report
) -> tuple[str, list[list[Span]], set[int]]:
    """The text, the mentions' spans in it, and which mentions it contradicts."""
    fits = []
    for text, counting in layouts:
        spans = counting.to_characters(text, [mention.entity.spans for mention in mentions])
        wrong = {n for n, m in enumerate(mentions) if not agrees(text, spans[n], m.quote)}
        fits.append((counting, text, spans, wrong))
        if not wrong:
            break
    # Only a quote is evidence: another counting can pull any overlong span inside the note.
    counting, text, spans, wrong = min(
        fits, key=lambda fit: sum(bool(mentions[n].quote) for n in fit[3])
    )
    if counting != Counting():
        report.count(f"notes whose offsets were recounted (they counted {counting})", where)
    return text, spans, wrong


def _within(text: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    ends = ((start, min(end, len(text))) for start, end in spans)
    return tuple((min(start, end - 1), end) for start, end in ends)


def _unique_ids(mentions: Sequence[Mention], where: str, report: Report) -> list[str]:
    stated = {mention.entity.id for mention in mentions}
    fresh = (name for number in count(1) if (name := f"T{number}") not in stated)
    ids: dict[str, None] = {}
    for mention in mentions:
        name = mention.entity.id
        if name and name in ids:
            report.count("mentions with a repeated id (given a new one)", f"{where}, {name}")
        ids[name if name and name not in ids else next(fresh)] = None
    return list(ids)


def _resolve(
    links: Sequence[Link],
    mentions: Sequence[Mention],
    entities: Sequence[Entity],
    where: str,
    report: Report,
) -> tuple[Relation, ...]:
    # For each stated id, in its own scope and in any, the distinct mentions that it may mean.
    meanings: dict[tuple[int | None, str], dict[object, str]] = defaultdict(dict)
    for mention, entity in zip(mentions, entities, strict=True):
        for scope in (mention.scope, None):
            meanings[scope, mention.entity.id].setdefault((entity.type, entity.spans), entity.id)

    def find(name: str, link: Link) -> str | None:
        found = meanings.get((link.scope, name)) or meanings.get((None, name), {})
        if len(found) > 1:
            raise MedrelError(
                f"{where}: the relation {link.id} names {name}, an id that several mentions have."
            )
        return next(iter(found.values()), None)

    types = {entity.id: entity.type for entity in entities}
    relations, dangling = [], []
    for link in links:
        stated = link.relation
        head, tail = find(stated.head, link), find(stated.tail, link)
        if head is None or tail is None:
            dangling.append(link.id)
            continue
        report.count("attributes of relations (not kept)", where, len(link.attributes))
        report.count("relations without a label (named after their types)", where, not stated.type)
        name = stated.type or f"{types[head]}-{types[tail]}"
        relations.append(Relation(name, head, tail, stated.score, stated.reversed))
    report.flag("relations with an argument that is not a mention (not kept)", where, dangling)
    return tuple(relations)
