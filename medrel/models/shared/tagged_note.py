"""A note with a tag before every linkable mention, as the shared model reads it."""

from dataclasses import dataclass

import numpy as np

from medrel.inference.candidates import concatenated_ranges
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices, TokenizedNote
from medrel.text.windows import Breaks

_BUCKETS = 20
_GAP_COUNTS = 5
GAP_FEATURES = _GAP_COUNTS * _BUCKETS * 2
"""How many values `TaggedNote.gap_features` can take."""


def mark_count(schema: Schema) -> int:
    """A tag and an inside mark per entity type, and one for the start of a line."""
    return 2 * len(schema.entity_types) + 1


@dataclass(frozen=True)
class TaggedNote:
    """Positions count tags as well as tokens. Entities are in the document's order."""

    ids: Indices
    marks: Flags
    owners: Indices
    """For each position, an entity whose token it is, or -1."""
    breaks: Breaks
    starts: Indices
    """Each entity's tag. Mentions that start together share one."""
    ends: Indices
    types: Indices
    names: Indices
    """Equal for entities that are spelled alike."""
    type_places: Indices
    """`type * (len(ids) + 1) + start` of each tagged entity, sorted for counting."""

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
        marks = np.zeros((len(ids), mark_count(schema)), dtype=np.bool_)
        marks[starts[tagged], 2 * types[tagged]] = True
        marks[inside, 2 * types[owner] + 1] = True
        marks[breaks.lines[:-1], -1] = True
        owners = np.full(len(ids), -1)
        owners[inside] = owner
        owners[starts[tagged]] = -1

        spellings: dict[str, int] = {}
        names = [
            spellings.setdefault(document.text_of(entity).lower(), len(spellings))
            for entity in document.entities
        ]
        type_places = np.unique((types * (len(ids) + 1) + starts)[tagged])
        return cls(ids, marks, owners, breaks, starts, ends, types, np.array(names), type_places)

    def gap_features(self, heads: Indices, tails: Indices) -> Indices:
        """[pairs, 5]: how many tokens, sentence ends, line ends, and entities of the head's and
        the tail's type lie between the two, on a log scale and by direction."""
        first = np.minimum(self.ends[heads], self.ends[tails])
        last = np.maximum(first, np.maximum(self.starts[heads], self.starts[tails]))
        counts = [last - first]
        for breaks in (self.breaks.sentences, self.breaks.lines):
            counts.append(np.searchsorted(breaks, last, "right") - np.searchsorted(breaks, first))
        for entities in (heads, tails):
            base = self.types[entities] * (len(self.ids) + 1)
            before, through = np.searchsorted(self.type_places, [base + first, base + last])
            counts.append(through - before)
        buckets = np.minimum(2 * np.log2(np.column_stack(counts) + 1), _BUCKETS - 1).astype(
            np.int64
        )
        head_first = self.starts[heads] <= self.starts[tails]
        features: Indices = 2 * (buckets + _BUCKETS * np.arange(_GAP_COUNTS)) + head_first[:, None]
        return features
