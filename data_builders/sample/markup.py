"""Reads the inline markup of the sample notes, which README.md describes."""

import re
from collections.abc import Mapping

from medrel.document import Document, Entity, Relation
from medrel.schema import Schema

_MENTION = re.compile(r"\[([^][|]+)\|([^][]+)\]")
_LABEL = re.compile(r"(?P<name>\w+)(?:#(?P<key>\w+))?(?:>(?P<targets>\w+(?:,\w+)*))?")


def parse_note(
    note_id: str, marked: str, entity_types: Mapping[str, str | None], schema: Schema
) -> Document:
    """One note in `schema`. `entity_types` gives each label's type, or None to leave it out."""
    entities: list[Entity] = []
    by_key: dict[str, Entity] = {}
    links: list[tuple[Entity, str]] = []
    markup_length = 0
    for mention in _MENTION.finditer(marked):
        words, labels = mention.groups()
        start = mention.start() - markup_length
        markup_length += len(mention[0]) - len(words)
        for label in labels.split("|"):
            parts = _LABEL.fullmatch(label)
            if parts is None or parts["name"] not in entity_types or parts["key"] in by_key:
                raise ValueError(f"sample note {note_id}: bad label or reused key at {start}")
            entity_type = entity_types[parts["name"]]
            if entity_type is None:
                continue
            entity = Entity(f"T{len(entities) + 1}", entity_type, ((start, start + len(words)),))
            entities.append(entity)
            if parts["key"]:
                by_key[parts["key"]] = entity
            if parts["targets"]:
                links.extend((entity, key) for key in parts["targets"].split(","))

    relations = []
    for head, key in links:
        tail = by_key.get(key)
        if tail is None or not (names := schema.allowed(head.type, tail.type)):
            raise ValueError(f"sample note {note_id}: {head.id} cannot link to key {key}")
        relations.append(Relation(names[0], head.id, tail.id))
    return Document(note_id, _MENTION.sub(r"\1", marked), tuple(entities), tuple(relations))
