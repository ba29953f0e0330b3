"""Whether components fit each other and their source, and which labels they give together."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.inference.components import ATTRIBUTES, LINKS, MENTIONS, Component
from medrel.inputs.notes import NO_ENTITIES, Item
from medrel.schema import Schema

logger = logging.getLogger(__name__)


def check_components(components: Sequence[Component]) -> None:
    """Check that each component can follow those before it. Notes can bring only mentions."""
    if not components:
        raise MedrelError("an Extractor needs a component. from_pretrained() loads the starter.")
    available = {MENTIONS}
    for number, component in enumerate(components, 1):
        if not isinstance(component, Component):
            raise MedrelError(
                f"component {number} is a {type(component).__name__}, which lacks schema, needs, "
                "sets or annotate. To load models by name, use Extractor.from_pretrained()."
            )
        if missing := component.needs - available:
            raise MedrelError(
                f"component {number} needs {_listed(missing)}, which none before it sets"
            )
        if number > 1 and finds_mentions(component):
            raise MedrelError(
                f"component {number} finds new mentions, which would discard the work of those "
                "before it. Put it first."
            )
        if number > 1 and LINKS in component.sets - available and finds_mentions(components[0]):
            _check_types(components[0].schema.entity_types, component.schema, "the entity model")
        available |= component.sets


def finds_mentions(component: Component) -> bool:
    """Whether it works from the text alone, unlike one that only amends the mentions."""
    return MENTIONS in component.sets - component.needs


def joined_schema(components: Sequence[Component]) -> Schema:
    """The labels that the components give. The last one that links states the roles."""

    def given_by(component: Component) -> Schema:
        schema, sets = component.schema, component.sets
        return replace(
            schema,
            relation_types=schema.relation_types if LINKS in sets else (),
            attributes=schema.attributes if ATTRIBUTES in sets else (),
        )

    linking = [component for component in reversed(components) if LINKS in component.sets]
    return reduce(Schema.extended, map(given_by, [*linking, *components]))


def check_mentions(items: Iterable[Item], schema: Schema) -> Iterator[Item]:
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
    if types and schema.relation_types and types.isdisjoint(schema.linkable_types):
        _check_types(sorted(types), schema, "the source")
    if unknown := types.difference(schema.entity_types):
        logger.warning("the relation model does not know these types: %s", _listed(unknown))


def _check_types(offered: Collection[str], schema: Schema, supplier: str) -> None:
    pairs = [pair for relation in schema.relation_types for pair in relation.pairs]
    if pairs and not any(head in offered and tail in offered for head, tail in pairs):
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


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
