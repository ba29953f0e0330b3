"""The labelling config, and the names by which a task's results refer to its parts."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from medrel.formats.colours import type_colours
from medrel.schema import Schema

TEXT, LABELS = "text", "label"
SAME_MENTION = "same mention"
"""The relation that joins the fragments of a discontinuous mention."""

_ENCODED = re.compile(r"attribute_((?:[0-9a-f]{2})+)")


def control_name(attribute: str) -> str:
    """The name of an attribute's control. One that Label Studio cannot take is spelt in hex."""
    is_free = attribute not in (TEXT, LABELS) and not _ENCODED.fullmatch(attribute)
    is_plain = re.fullmatch(r"[A-Za-z][\w-]*", attribute, re.ASCII)
    return attribute if is_free and is_plain else f"attribute_{attribute.encode().hex()}"


def attribute_name(control: str) -> str:
    encoded = _ENCODED.fullmatch(control)
    return bytes.fromhex(encoded[1]).decode(errors="replace") if encoded else control


def labelling_config(schema: Schema) -> str:
    view = Element("View")
    relations = SubElement(view, "Relations")
    for name in dict.fromkeys((*schema.relation_names, SAME_MENTION)):
        SubElement(relations, "Relation", value=name)
    # The controls stay in view above a long note.
    style = "position: sticky; top: 0; z-index: 1; background: var(--color-neutral-background)"
    controls = SubElement(view, "View", style=style)
    labels = SubElement(controls, "Labels", name=LABELS, toName=TEXT)
    for name, colour in type_colours(schema).items():
        SubElement(labels, "Label", value=name, background=colour)
    for attribute in schema.attributes:
        choices = SubElement(controls, "Choices", name=control_name(attribute.name), toName=TEXT)
        choices.attrib |= {"perRegion": "true", "choice": "single-radio", "showInline": "true"}
        if not any("," in name for name in attribute.entity_types):
            choices.set("visibleWhen", "region-selected")
            choices.set("whenTagName", LABELS)
            choices.set("whenLabelValue", ",".join(attribute.entity_types))
        for value in attribute.values:
            SubElement(choices, "Choice", value=value)
    # Wide lines leave room for the arrows' labels.
    SubElement(view, "Style").text = ".lsf-htx-richtext, .lsf-htx-richtext * { line-height: 3 }"
    SubElement(view, "Text", name=TEXT, value=f"${TEXT}")
    indent(view)
    return tostring(view, encoding="unicode") + "\n"
