"""The two files that tell brat's editor which labels it may offer, and how to draw them."""

import re
from collections.abc import Iterable

from medrel.formats.colours import type_colours
from medrel.schema import Schema

FLAG = "true"
"""The value of an attribute that brat writes without one."""


def brat_name(name: str) -> str:
    """A label as brat can hold it."""
    return re.sub(r"[\s\x00-\x1f]", "_", name)


def annotation_conf(schema: Schema) -> str:
    relations = [
        f"{brat_name(relation.name)}\tArg1:{brat_name(head)}, Arg2:{brat_name(tail)}"
        for relation in schema.relation_types
        for head, tail in relation.pairs
    ]
    attributes = [
        f"{brat_name(attribute.name)}\tArg:{_choice(attribute.entity_types)}"
        + ("" if attribute.values == (FLAG,) else f", Value:{_choice(attribute.values)}")
        for attribute in schema.attributes
    ]
    return _sections(
        entities=map(brat_name, schema.entity_types),
        relations=[*relations, "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"],
        events=(),
        attributes=attributes,
    )


def visual_conf(schema: Schema) -> str:
    names = dict.fromkeys((*schema.entity_types, *schema.relation_names))
    drawing = [
        "SPAN_DEFAULT\tfgColor:black, bgColor:lightgreen, borderColor:darken",
        "ARC_DEFAULT\tcolor:black, arrowHead:triangle-5",
        *(f"{brat_name(name)}\tbgColor:{colour}" for name, colour in type_colours(schema).items()),
    ]
    for attribute in schema.attributes:
        shown = (attribute.name,) if attribute.values == (FLAG,) else attribute.values
        drawing.append(f"{brat_name(attribute.name)}\tglyph:{_choice(f'[{v}]' for v in shown)}")
    return _sections(labels=(f"{brat_name(name)} | {name}" for name in names), drawing=drawing)


def _choice(names: Iterable[str]) -> str:
    return "|".join(map(brat_name, names))


def _sections(**sections: Iterable[str]) -> str:
    return "\n".join(
        "".join(f"{line}\n" for line in (f"[{name}]", *lines)) for name, lines in sections.items()
    )
