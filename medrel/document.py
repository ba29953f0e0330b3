"""Notes, their annotations, checks and limits. Offsets count characters and are half-open."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from medrel.errors import NoteError

# The largest notes that the models accept, far above any real one.
MAX_NOTE_CHARACTERS = 2_000_000
MAX_CANDIDATES = 2_000_000

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Entity:
    """A mention. It has several spans when it is discontinuous."""

    id: str
    """Unique within its note."""
    type: str
    spans: tuple[Span, ...]
    """The start and end of each fragment, in characters of the note."""
    score: float | None = None
    """The probability that a model gave it."""
    mismatched: bool = False
    """Its file quoted other words than the note has at these offsets, so training skips it."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What the note says of it, such as `{"status": "stopped"}`."""
    attribute_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The probability of each attribute that a model set."""

    @property
    def start(self) -> int:
        return min(self.spans)[0]

    @property
    def end(self) -> int:
        return max(end for _, end in self.spans)


@dataclass(frozen=True, slots=True)
class Relation:
    """A link from an attribute (`head`) to what it describes (`tail`), by entity id."""

    type: str
    head: str
    tail: str
    score: float | None = None
    """The probability that a model gave it."""
    reversed: bool = False
    """Its file listed the arguments in the unusual order, which the official scorers go by."""


@dataclass(frozen=True, slots=True)
class Document:
    """A note. Its text stays out of `repr`, so that logging a document leaks nothing."""

    id: str
    """Unique within its source."""
    text: str = field(repr=False)
    entities: tuple[Entity, ...] = ()
    """Its mentions."""
    relations: tuple[Relation, ...] = ()
    """The links between them."""
    meta: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """Its patient, date and other kept columns, by column name, as JSON can hold them."""

    def entities_by_id(self) -> dict[str, Entity]:
        return {entity.id: entity for entity in self.entities}

    def text_of(self, entity: Entity) -> str:
        """The mention's words, with a space between fragments."""
        return " ".join(self.text[start:end] for start, end in entity.spans)

    def for_training(self) -> "Document":
        """This note without the mentions that contradict it, or their relations."""
        dropped = {entity.id for entity in self.entities if entity.mismatched}
        if not dropped:
            return self
        return replace(
            self,
            entities=tuple(e for e in self.entities if e.id not in dropped),
            relations=tuple(r for r in self.relations if dropped.isdisjoint((r.head, r.tail))),
        )


def check_document(document: Document, where: str | None = None) -> None:
    """Refuse a bad span, a repeated entity id or a link to a missing entity.

    For documents that no reader has assembled: JSON records, and those that callers build.
    """
    if problem := _first_problem(document):
        raise NoteError(f"{f'{where}, ' if where else ''}note {document.id}: {problem}.")


def _first_problem(document: Document) -> str | None:
    if not isinstance(document.text, str):
        return f"its text is of type {type(document.text).__name__}, not str"
    ids, size = set(), len(document.text)
    for entity in document.entities:
        if entity.id in ids:
            return f"two entities have the id {entity.id}"
        ids.add(entity.id)
        try:
            outside = [f"[{a}, {b}]" for a, b in entity.spans if not 0 <= a < b <= size]
        except (TypeError, ValueError):
            return f"the entity {entity.id} needs its spans as pairs, such as ((0, 6),)"
        if not len(entity.spans):
            return f"the entity {entity.id} has no span"
        if outside:
            return (
                f"the entity {entity.id} has the span {outside[0]}, which is empty or beyond the "
                f"note's {size} characters"
            )
    for number, relation in enumerate(document.relations):
        # The stated value is not shown: a common mistake is to give the mention's words.
        if relation.head not in ids or relation.tail not in ids:
            end = "tail" if relation.head in ids else "head"
            return f"relations.{number}.{end} is not an entity's id"
    return None


def check_note_size(document: Document) -> None:
    if len(document.text) > MAX_NOTE_CHARACTERS:
        raise NoteError(
            f"note {document.id} has {len(document.text):,} characters; "
            f"the limit is {MAX_NOTE_CHARACTERS:,}. Split it into shorter notes."
        )


def check_candidate_count(document: Document, count: int) -> None:
    if count > MAX_CANDIDATES:
        raise NoteError(
            f"note {document.id} has more than {MAX_CANDIDATES:,} candidate pairs, which is "
            "the limit. Split it into shorter notes."
        )
