"""Notes and their annotations. Offsets count characters and are half-open."""

from dataclasses import dataclass, field, replace

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Entity:
    """A mention. It has several spans when it is discontinuous."""

    id: str
    type: str
    spans: tuple[Span, ...]
    score: float | None = None
    mismatched: bool = False
    """Its file quoted other words than the note has at these offsets, so training skips it."""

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
    reversed: bool = False
    """Its file listed the arguments in the unusual order, which the official scorers go by."""


@dataclass(frozen=True, slots=True)
class Document:
    """A note. Its text stays out of `repr`, so that logging a document leaks nothing."""

    id: str
    text: str = field(repr=False)
    entities: tuple[Entity, ...] = ()
    relations: tuple[Relation, ...] = ()

    def entities_by_id(self) -> dict[str, Entity]:
        return {entity.id: entity for entity in self.entities}

    def text_of(self, entity: Entity) -> str:
        """The mention's words, with a space between fragments."""
        return " ".join(self.text[start:end] for start, end in entity.spans)

    def _repr_html_(self) -> str:
        """The review page, inline in Jupyter."""
        from medrel.outputs.review import inline_html

        return inline_html(self)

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
