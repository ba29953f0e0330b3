"""The colours that annotation tools give to entity types."""

from itertools import cycle

from medrel.schema import Schema

_PALETTE = (
    *("#4e9ad4", "#59b36b", "#d9a520", "#a487d1", "#3fb8b0", "#e58c3c"),
    *("#a9a354", "#d681b8", "#e5635c", "#8d9aa8", "#b08968", "#86b83f"),
)


def type_colours(schema: Schema) -> dict[str, str]:
    return dict(zip(schema.entity_types, cycle(_PALETTE), strict=False))
