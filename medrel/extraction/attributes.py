"""Setting status and assertion with one model, on the mentions that another found."""

from collections.abc import Sequence
from dataclasses import replace

from medrel.document import Document, Entity
from medrel.inference.components import ATTRIBUTES, MENTIONS, Component
from medrel.schema import ASSERTION, STATUS, AttributeType, Schema


def missing_attributes(schema: Schema) -> dict[str, tuple[str, ...]]:
    """Status and assertion, if `schema` lacks them, each with the types whose role calls for it."""
    wanted = {ASSERTION: schema.event_types, STATUS: (schema.drug,) if schema.drug else ()}
    present = {attribute.name for attribute in schema.attributes}
    return {name: types for name, types in wanted.items() if types and name not in present}


class BorrowedAttributes:
    """A component that shows `lender` the drugs and events of other labels as its own.

    An attribute that a mention has already, such as from an annotator, is kept.

    Args:
        lender: A component that sets status and assertion on given mentions.
        schema: The labels of the mentions. Its `missing_attributes` are those that get set.
    """

    needs = frozenset({MENTIONS})
    sets = frozenset({ATTRIBUTES})

    def __init__(self, lender: Component, schema: Schema) -> None:
        self._lender = lender
        offered = {attribute.name: attribute for attribute in lender.schema.attributes}
        wanted = missing_attributes(schema)
        self._for_type = {kind: offered[name] for name, types in wanted.items() for kind in types}
        added = (AttributeType(name, types, offered[name].values) for name, types in wanted.items())
        self.schema = replace(schema, attributes=tuple(added))

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        described = self._lender.annotate([self._in_lenders_labels(note) for note in documents])
        return [
            self._with_attributes(note, found.entities_by_id())
            for note, found in zip(documents, described, strict=True)
        ]

    def _in_lenders_labels(self, note: Document) -> Document:
        mentions = (
            Entity(entity.id, attribute.entity_types[0], entity.spans)
            for entity in note.entities
            if (attribute := self._for_type.get(entity.type))
            and attribute.name not in entity.attributes
        )
        return Document(note.id, note.text, tuple(mentions))

    def _with_attributes(self, note: Document, found: dict[str, Entity]) -> Document:
        entities = (
            replace(
                entity,
                attributes={**new.attributes, **entity.attributes},
                attribute_scores={**new.attribute_scores, **entity.attribute_scores},
            )
            if (new := found.get(entity.id))
            else entity
            for entity in note.entities
        )
        return replace(note, entities=tuple(entities))
