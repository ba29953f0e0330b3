"""Whether the entities on offer are the ones that a relation model links."""

import logging
from collections.abc import Collection, Iterable, Iterator

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.inputs.notes import NO_ENTITIES, Item
from medrel.schema import Schema

logger = logging.getLogger(__name__)


def check_types(offered: Collection[str], schema: Schema, supplier: str) -> None:
    pairs = (pair for relation in schema.relation_types for pair in relation.pairs)
    if not any(head in offered and tail in offered for head, tail in pairs):
        raise MedrelError(
            f"nothing can be linked: {supplier} has the types {', '.join(offered)}, and the "
            f"relation model links {', '.join(schema.linkable_types)}. "
            "Use models trained on the same labels."
        )
    if missing := [name for name in schema.linkable_types if name not in offered]:
        logger.warning(
            "%s lacks types that the relation model links, so these are never linked: %s",
            supplier,
            ", ".join(missing),
        )


def check_entities(items: Iterable[Item], schema: Schema) -> Iterator[Item]:
    """Pass `items` on, and fail at their end if they gave the relation model nothing to do."""
    types: set[str] = set()
    has_text = False
    for item in items:
        if isinstance(item, Document):
            types.update(entity.type for entity in item.entities)
            has_text = has_text or bool(item.text.strip())
        yield item
    if has_text and not types:
        raise MedrelError(f"the source {NO_ENTITIES}")
    if types and types.isdisjoint(schema.linkable_types):
        check_types(sorted(types), schema, "the source")
    if unknown := sorted(types.difference(schema.entity_types)):
        logger.warning("the relation model does not know these types: %s", ", ".join(unknown))
