"""INCEpTION's and WebAnno's brat and BioC exports, whose types name layers, not labels."""

import re
from collections.abc import Mapping
from dataclasses import replace

from medrel.formats.assembly import UNLABELLED, Link, Mention
from medrel.formats.report import Report

_PACKAGE = re.compile(r"\A(?:(?:webanno\.)?custom|de\.tudarmstadt\.ukp(?:\.\w+)*)\.")
_GENERAL_LAYERS = {"Span", "NamedEntity", "Relation"}
_GRAMMAR_LAYERS = re.compile(
    r"Token|Sentence|Paragraph|Lemma|Stem|POS(_\w+)?|MorphologicalFeatures|DocumentMetaData"
)
_LABEL_FEATURES = ("label", "value")


def with_labels(
    mentions: list[Mention], links: list[Link], where: str, report: Report
) -> tuple[list[Mention], list[Link]]:
    """The annotations with their labels as types, and without tokens and sentences.

    Those of any other tool come back as they are.
    """
    if not any(_is_layer(m.entity.type, m.entity.attributes) for m in mentions):
        return mentions, links
    kept, grammar = [], set()
    for mention in mentions:
        entity = mention.entity
        if _GRAMMAR_LAYERS.fullmatch(_PACKAGE.sub("", entity.type)):
            grammar.add(entity.id)
            report.count("tokens and sentences (not taken for mentions)", where)
        else:
            label, others = _labelled(entity.type, entity.attributes)
            kept.append(replace(mention, entity=replace(entity, type=label, attributes=others)))
    grammar -= {mention.entity.id for mention in kept}
    joined = []
    for link in links:
        if {link.relation.head, link.relation.tail} <= grammar:
            report.count("relations between tokens (not kept)", where)
            continue
        label, others = _labelled(link.relation.type, link.attributes)
        relation = replace(link.relation, type=UNLABELLED if label == "Relation" else label)
        joined.append(replace(link, relation=relation, attributes=others))
    return kept, joined


def _is_layer(name: str, features: Mapping[str, str]) -> bool:
    return bool(name == "Token" or _PACKAGE.match(name) or (name in _GENERAL_LAYERS and features))


def _labelled(layer: str, features: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """An item's label, and its other features. A layer with no label feature is its own label."""
    layer, others = _PACKAGE.sub("", layer) or layer, dict(features)
    names = [name for name in others if name.lower() in _LABEL_FEATURES]
    if not names and layer in _GENERAL_LAYERS and len(others) == 1:
        names = list(others)
    return (others.pop(names[0]) if names else layer), others
