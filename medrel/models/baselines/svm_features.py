"""UArizona's candidate pairs and their four kinds of feature."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from medrel.document import Document, check_candidate_count
from medrel.inference.candidates import Candidates, concatenated_ranges
from medrel.models.baselines.vocabulary import Vocabulary
from medrel.schema import Schema
from medrel.text.tokens import Indices
from medrel.text.words import Words, normalized

NEIGHBOURS = 3
MAX_DISTANCE = 1000
CONTEXT_WORDS = 10


@dataclass(frozen=True)
class NearbyPairs:
    """A note's candidates for the SVMs. A pair occurs once for each type that it may have."""

    document: Document
    candidates: Candidates
    positions: Indices
    """The tail's rank among the head's candidates: -3 to -1 before it, and 1 to 3 after."""

    @classmethod
    def of(cls, document: Document, schema: Schema) -> "NearbyPairs":
        starts, ends = _extents(document)
        found = np.concatenate([np.zeros((0, 4), np.int64), *_neighbours(document, schema)])
        heads, tails = found[:, 0], found[:, 1]
        gaps = np.maximum(starts[heads], starts[tails]) - np.minimum(ends[heads], ends[tails])
        heads, tails, positions, columns = found[gaps < MAX_DISTANCE].T
        check_candidate_count(document, len(heads))
        allowed = columns[:, None] == np.arange(len(schema.relation_types))
        return cls(document, Candidates(heads, tails, allowed), positions)

    def context_words(self) -> Iterator[str]:
        """Every word of every pair's context, repeats included."""
        words = Words.of(self.document.text)
        return (normalized(words.spellings[word]) for word in self._contexts(words)[1].tolist())

    def features(self, schema: Schema, vocabulary: Vocabulary) -> sparse.csr_array:
        document, heads, tails = self.document, self.candidates.heads, self.candidates.tails
        words = Words.of(document.text)
        starts, ends = _extents(document)
        gap_starts = np.minimum(ends[heads], ends[tails])
        gap_ends = np.maximum(gap_starts, np.maximum(starts[heads], starts[tails]))

        def count_in_gaps(places: Indices) -> Indices:
            return np.searchsorted(places, gap_ends) - np.searchsorted(places, gap_starts)

        types = np.array([entity.type for entity in document.entities], dtype=object)
        counts = [gap_ends - gap_starts, count_in_gaps(words.offsets[:, 0])]
        counts += [count_in_gaps(np.sort(starts[types == name])) for name in schema.entity_types]
        # On their raw scale, distances of hundreds would be all that the kernel sees.
        dense = np.column_stack([self.positions, *np.log1p(counts)])

        rows, context = self._contexts(words)
        numbers = vocabulary.numbers(map(normalized, words.spellings))[context]
        shape = (len(heads), len(vocabulary) + 1)
        bag = sparse.csr_array((np.ones(len(rows)), (rows, numbers)), shape=shape)[:, 1:]
        return sparse.hstack([sparse.csr_array(dense), bag.log1p()], format="csr")

    def _contexts(self, words: Words) -> tuple[Indices, Indices]:
        """For the words in and around both entities: the pair's row, and the word's position."""
        starts, ends = _extents(self.document)
        entities = np.concatenate([self.candidates.heads, self.candidates.tails])
        firsts = np.searchsorted(words.offsets[:, 1], starts[entities], side="right")
        lasts = np.searchsorted(words.offsets[:, 0], ends[entities])
        firsts = np.maximum(firsts - CONTEXT_WORDS, 0)
        sizes = np.minimum(lasts + CONTEXT_WORDS, len(words.spellings)) - firsts
        rows = np.tile(np.arange(len(self.candidates)), 2)
        return np.repeat(rows, sizes), concatenated_ranges(firsts, sizes)


def _extents(document: Document) -> tuple[Indices, Indices]:
    extents = np.array([(e.start, e.end) for e in document.entities], dtype=np.int64)
    starts, ends = extents.reshape(-1, 2).T
    return starts, ends


def _neighbours(document: Document, schema: Schema) -> Iterator[Indices]:
    """Rows of head, tail, position and relation type. Entities are numbered in text order."""
    entities = document.entities
    order = np.array(sorted(range(len(entities)), key=lambda e: entities[e].spans), dtype=np.int64)
    types = np.array([entities[entity].type for entity in order], dtype=object)
    for column, relation in enumerate(schema.relation_types):
        for head_type in dict(relation.pairs):
            partners = [tail for head, tail in relation.pairs if head == head_type]
            heads = np.flatnonzero(types == head_type)
            tails = np.flatnonzero(np.isin(types, partners))
            last_before = np.searchsorted(tails, heads, "left") - 1
            first_after = np.searchsorted(tails, heads, "right")
            for position in (*range(-NEIGHBOURS, 0), *range(1, NEIGHBOURS + 1)):
                places = first_after + position - 1 if position > 0 else last_before + position + 1
                exists = (places >= 0) & (places < len(tails))
                pairs = order[heads[exists]], order[tails[places[exists]]]
                yield np.column_stack(np.broadcast_arrays(*pairs, position, column))
