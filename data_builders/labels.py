"""The labels that a corpus can teach, and the relations that fall outside them."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from data_builders.corpus import Notes
from medrel.document import Document
from medrel.schema import Schema

logger = logging.getLogger(__name__)


def corpus_schema(training_notes: Iterable[Document], stated: Schema | None) -> Schema:
    """The labels that occur in the notes, with the order and roles that their file states."""
    found = Schema.infer(note.for_training() for note in training_notes)
    if stated is None:
        return found
    both = stated.extended(found)
    pairs = {relation.name: relation.pairs for relation in found.relation_types}
    return Schema(
        found.name,
        tuple(name for name in both.entity_types if name in found.entity_types),
        tuple(replace(r, pairs=pairs[r.name]) for r in both.relation_types if r.name in pairs),
        stated.anchor if stated.anchor in found.entity_types else found.anchor,
        found.attributes,
        stated.drug if stated.drug in found.entity_types else found.drug,
    )


def warn_of_unknown_relations(notes: Notes, schema: Schema) -> None:
    for split, documents in notes.items():
        unknown: Counter[str] = Counter()
        for document in documents:
            types = {entity.id: entity.type for entity in document.entities}
            for relation in document.relations:
                head, tail = types[relation.head], types[relation.tail]
                if relation.type not in schema.allowed(head, tail):
                    unknown[f"{relation.type} from {head} to {tail}"] += 1
        if unknown:
            logger.warning(
                "%d %s relations are outside the schema, so no model learns or finds them: %s",
                unknown.total(),
                split,
                ", ".join(f"{kind} ({count})" for kind, count in unknown.most_common()),
            )
