"""The pairs of entities that a neural model is asked about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Protocol

import numpy as np

from medrel.document import Document, Relation, check_candidate_count
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices, TokenizedNote
from medrel.text.windows import Breaks

MaxLengths = Mapping[str, int]
"""The longest pair, in tokens, for each relation type."""
SampledPairs = Mapping[str, Collection[tuple[str, str]]]
"""For each note id, the head and tail ids of the pairs that a sampler kept."""

PAIR_OVERHEAD = 6
"""Four entity tags and the encoder's two special tokens."""
_BUCKETS = 20
_GAP_COUNTS = 5
GAP_FEATURES = _GAP_COUNTS * _BUCKETS * 2
"""How many values `gap_features` can take."""


@dataclass(frozen=True)
class Candidates:
    """Ordered pairs within one note, as positions in its `document.entities`."""

    heads: Indices
    tails: Indices
    allowed: Flags
    """[pairs, relation types]: the schema permits the type, and the pair is short enough for it."""

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Indices | Flags | slice) -> "Candidates":
        return Candidates(self.heads[rows], self.tails[rows], self.allowed[rows])


class Positioned(Protocol):
    """Where each of a note's entities starts and ends."""

    @property
    def starts(self) -> Indices: ...
    @property
    def ends(self) -> Indices: ...


def pair_extents(note: Positioned, heads: Indices, tails: Indices) -> tuple[Indices, Indices]:
    """Each pair's first token, and the one after its last."""
    return (
        np.minimum(note.starts[heads], note.starts[tails]),
        np.maximum(note.ends[heads], note.ends[tails]),
    )


def pair_lengths(note: Positioned, heads: Indices, tails: Indices) -> Indices:
    """Each pair's length in tokens, as the pair model reads it."""
    starts, ends = pair_extents(note, heads, tails)
    return ends - starts + PAIR_OVERHEAD


def relation_lengths(note: TokenizedNote) -> Indices:
    """The length of each of the note's own relations."""
    return pair_lengths(note, *_arguments(note.document, note.document.relations))


def find_candidates(note: TokenizedNote, schema: Schema, max_lengths: MaxLengths) -> Candidates:
    """Every pair that the schema permits and that is short enough, by head and then tail."""
    types = [entity.type for entity in note.document.entities]
    return candidates_among(note.document, types, note, schema, max_lengths)


def candidates_among(
    document: Document,
    types: Sequence[str],
    note: Positioned,
    schema: Schema,
    max_lengths: MaxLengths,
) -> Candidates:
    """`find_candidates` for mentions that are not yet the document's entities."""
    limits: dict[tuple[str, str], Indices] = defaultdict(
        lambda: np.zeros(len(schema.relation_types), dtype=np.int64)
    )
    for column, relation in enumerate(schema.relation_types):
        for joined in relation.pairs:
            limits[joined][column] = max_lengths[relation.name]
    by_type: dict[str, list[int]] = defaultdict(list)
    for position in np.argsort(note.starts, kind="stable").tolist():
        by_type[types[position]].append(position)

    none = np.zeros(0, dtype=np.int64)
    found = [(none, none, np.zeros((0, len(schema.relation_types)), dtype=np.bool_))]
    total = 0
    for (head_type, tail_type), limit in limits.items():
        if head_type not in by_type or tail_type not in by_type:
            continue
        heads, tails = np.array(by_type[head_type]), np.array(by_type[tail_type])
        radius = limit.max() - PAIR_OVERHEAD
        first = np.searchsorted(note.starts[tails], note.ends[heads] - radius, side="left")
        last = np.searchsorted(note.starts[tails], note.starts[heads] + radius, side="right")
        counts = np.maximum(last - first, 0)
        total += int(counts.sum())
        check_candidate_count(document, total)
        heads, tails = np.repeat(heads, counts), tails[concatenated_ranges(first, counts)]
        allowed = pair_lengths(note, heads, tails)[:, None] <= limit
        keep = allowed.any(axis=1) & (heads != tails)
        found.append((heads[keep], tails[keep], allowed[keep]))
    candidates = Candidates(*(np.concatenate(column) for column in zip(*found, strict=True)))
    return candidates[np.lexsort((candidates.tails, candidates.heads))]


def gap_features(
    note: Positioned, types: Indices, breaks: Breaks, heads: Indices, tails: Indices
) -> Indices:
    """[pairs, 5]: how many tokens, sentence ends, line ends, and mentions of the head's and the
    tail's type lie between the two, on a log scale and by direction. Type -1 is not counted."""
    first = np.minimum(note.ends[heads], note.ends[tails])
    last = np.maximum(first, np.maximum(note.starts[heads], note.starts[tails]))
    counts = [last - first]
    for edges in (breaks.sentences, breaks.lines):
        counts.append(np.searchsorted(edges, last, "right") - np.searchsorted(edges, first))
    size = breaks.lines[-1] + 1
    places = np.unique(types * size + note.starts)
    for mentions in (heads, tails):
        base = types[mentions] * size
        before, through = np.searchsorted(places, [base + first, base + last])
        counts.append(through - before)
    buckets = np.minimum(2 * np.log2(np.column_stack(counts) + 1), _BUCKETS - 1).astype(np.int64)
    head_first = note.starts[heads] <= note.starts[tails]
    features: Indices = 2 * (buckets + _BUCKETS * np.arange(_GAP_COUNTS)) + head_first[:, None]
    return features


def concatenated_ranges(starts: Indices, counts: Indices) -> Indices:
    """`range(start, start + count)` for each start and count, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def first_mentions(document: Document) -> Indices:
    """For each entity, the position of the first one with its type and spans."""
    seen: dict[object, int] = {}
    first = [seen.setdefault((e.type, e.spans), at) for at, e in enumerate(document.entities)]
    return np.array(first, dtype=np.int64)


def gold_labels(document: Document, candidates: Candidates, schema: Schema) -> Flags:
    """[pairs, relation types]: the note's own relations. Repeats of a mention share them."""
    columns = [[r for r in document.relations if r.type == name] for name in schema.relation_names]
    return joined_by(document, candidates, columns)


def joined_by(
    document: Document, candidates: Candidates, groups: Sequence[Sequence[Relation]]
) -> Flags:
    """[pairs, groups]: whether a relation of the group joins the pair's mentions."""
    numbers = first_mentions(document)

    def keys(heads: Indices, tails: Indices) -> Indices:
        return numbers[heads] * len(numbers) + numbers[tails]

    pairs = keys(candidates.heads, candidates.tails)
    joined = keys(*_arguments(document, chain.from_iterable(groups)))
    found = np.zeros((len(candidates), len(groups)), dtype=np.bool_)
    for column, (first, last) in enumerate(pairwise(accumulate(map(len, groups), initial=0))):
        found[:, column] = np.isin(pairs, joined[first:last])
    return found


def _arguments(document: Document, relations: Iterable[Relation]) -> tuple[Indices, Indices]:
    position = {entity.id: at for at, entity in enumerate(document.entities)}
    ends = np.array([(position[r.head], position[r.tail]) for r in relations], dtype=np.int64)
    heads, tails = ends.reshape(-1, 2).T
    return heads, tails
