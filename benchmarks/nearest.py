"""The floor: every attribute is linked to its nearest possible partner."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from medrel.document import Document, Relation


def link_to_nearest(training: Sequence[Document], notes: Sequence[Document]) -> list[Document]:
    """Two entity types take the relation that most often joins them in `training`."""
    counts = Counter(
        (entities[relation.head].type, entities[relation.tail].type, relation.type)
        for note in training
        for entities in [note.entities_by_id()]
        for relation in note.relations
    )
    usual = {(head, tail): name for head, tail, name in sorted(counts, key=counts.__getitem__)}
    linked = []
    for note in notes:
        relations = []
        for head in note.entities:
            partners = [e for e in note.entities if (head.type, e.type) in usual and e != head]
            if partners:
                gaps = [max(e.start - head.end, head.start - e.end) for e in partners]
                tail = partners[gaps.index(min(gaps))]
                relations.append(Relation(usual[head.type, tail.type], head.id, tail.id))
        linked.append(replace(note, relations=tuple(relations)))
    return linked
