"""A note with a tag before every linkable mention, as the shared model reads it."""

from dataclasses import dataclass

import numpy as np

from medrel.inference.candidates import concatenated_ranges
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices, TokenizedNote
from medrel.text.windows import Breaks


def feature_count(schema: Schema) -> int:
    """Count the features: a tag and an inside for each entity type, and the start of a line."""
    return 2 * len(schema.entity_types) + 1


@dataclass(frozen=True)
class TaggedNote:
    """A note's tokens and tags. Positions count both, and entities keep the document's order."""

    ids: Indices
    features: Flags
    """[positions, features]"""
    owners: Indices
    """For each position, an entity whose token it is, or -1."""
    breaks: Breaks
    starts: Indices
    """Each entity's tag. Mentions that start together share one."""
    ends: Indices
    types: Indices
    names: Indices
    """Equal for entities that are spelled alike."""

    @classmethod
    def of(cls, note: TokenizedNote, schema: Schema, tag_id: int) -> "TaggedNote":
        document = note.document
        numbers = {name: schema.entity_types.index(name) for name in schema.linkable_types}
        types = np.array([numbers.get(e.type, -1) for e in document.entities], dtype=np.int64)
        tagged = np.flatnonzero(types >= 0)
        places = np.unique(note.starts[tagged])

        def shifted(positions: Indices) -> Indices:
            return positions + np.searchsorted(places, positions)

        ids = np.insert(note.ids, places, tag_id)
        starts = shifted(note.starts)
        ends = np.maximum(shifted(note.ends), starts + 1)
        plain = Breaks.of(document.text, note.offsets)
        breaks = Breaks(
            *(np.union1d(shifted(b[:-1]), [0, len(ids)]) for b in (plain.sentences, plain.lines))
        )

        sizes = (ends - starts - 1)[tagged]
        inside, owner = concatenated_ranges(starts[tagged] + 1, sizes), np.repeat(tagged, sizes)
        features = np.zeros((len(ids), feature_count(schema)), dtype=np.bool_)
        features[starts[tagged], 2 * types[tagged]] = True
        features[inside, 2 * types[owner] + 1] = True
        features[breaks.lines[:-1], -1] = True
        owners = np.full(len(ids), -1)
        owners[inside] = owner
        owners[starts[tagged]] = -1

        spellings: dict[str, int] = {}
        names = [
            spellings.setdefault(document.text_of(entity).lower(), len(spellings))
            for entity in document.entities
        ]
        return cls(ids, features, owners, breaks, starts, ends, types, np.array(names))
