"""Mentions as arrays: decoding them from tags, and pairing them for the network's heads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medrel.document import Entity
from medrel.inference.candidates import Candidates, candidates_among, gap_features
from medrel.inference.joint.notes import PreparedNote, Reading
from medrel.inference.joint.settings import JointSettings
from medrel.inference.mentions import Run, without_collisions
from medrel.text.tokens import Indices

Floats = NDArray[np.float32]

STARTS, INSIDE, ENDS = range(3)
"""The last axis of the tag probabilities."""
LONGEST_MENTION = 63
MARGIN, SENTENCE_MARGIN = 6, 31
"""How far around a mention the heads look: close by, and within its sentence."""
TOKEN_INPUTS = ("spans", "sentences", "margins")
"""The heads' inputs that are [mentions, 2] places among the tokens."""
_DOUBTFUL = 0.06
"""A less likely mention is not offered to the relation head, which could otherwise rescue it."""
_DOUBTFUL_ANCHOR = 0.2
_BLOCK_TOKENS, _BLOCK_PAIRS = 4096, 16_384


@dataclass(frozen=True)
class Mentions:
    """Spans of a note's tokens, with their types as positions in the schema."""

    starts: Indices
    ends: Indices
    types: Indices
    chances: Floats
    """[mentions, 2]: that some mention of the type is here, and that these are its edges."""

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, rows: NDArray) -> "Mentions":
        return Mentions(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "Mentions") -> "Mentions":
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Mentions(*map(np.concatenate, columns))

    @property
    def spans(self) -> Indices:
        return np.column_stack([self.starts, self.ends])

    @classmethod
    def given(
        cls, note: PreparedNote, entities: Sequence[Entity], types: Sequence[str]
    ) -> "Mentions":
        starts, ends = note.token_spans(entities).T
        numbers = np.array([types.index(entity.type) for entity in entities], dtype=np.int64)
        return cls(starts, ends, numbers, np.ones((len(entities), 2), dtype=np.float32))

    def meets(self, other: "Mentions") -> NDArray[np.bool_]:
        """[these, others]: the two overlap and have one type."""
        overlap = (self.starts[:, None] < other.ends) & (other.starts < self.ends[:, None])
        return overlap & (self.types[:, None] == other.types)


def decode_mentions(reading: Reading, tags: Floats, anchor: int | None) -> Mentions:
    """The likely and the doubtful mentions in [tokens, types, 3] probabilities, in text order.

    Tokens are first merged into words, so that no mention cuts a word or a number.
    """
    positions, inside_word = reading.positions, reading.note.inside_word
    firsts = np.flatnonzero(~inside_word[positions] | reading.after_gap | (positions == 0))
    lasts = np.append(firsts[1:], len(positions))
    words = np.maximum.reduceat(tags, firsts)
    words[..., INSIDE] = np.add.reduceat(tags[..., INSIDE], firsts) / (lasts - firsts)[:, None]
    words[..., ENDS] = tags[lasts - 1, :, ENDS]
    words[..., STARTS] = np.minimum(words[..., STARTS], words[..., INSIDE])
    # A mention cannot go on into a word that is outside every mention, or past unread text.
    goes_on = np.minimum(2 * words[1:, :, INSIDE] / (words[:-1, :, INSIDE] + 1e-6), 1)
    words[:-1, :, ENDS] = np.maximum(words[:-1, :, ENDS], 1 - goes_on)
    words[np.append(reading.after_gap[firsts[1:]], True), :, ENDS] = 1

    floors = np.where(np.arange(tags.shape[1]) == anchor, _DOUBTFUL_ANCHOR, _DOUBTFUL)
    starts, types = np.nonzero(words[..., STARTS] > floors)
    ahead = np.minimum(starts[:, None] + np.arange(LONGEST_MENTION), len(words) - 1)
    ends = words[ahead, types[:, None], ENDS]
    ends[:, 1:] *= np.cumprod(1 - ends[:, :-1], axis=1)
    lengths, scores = ends.argmax(1) + 1, words[starts, types, STARTS] * ends.max(1)
    runs = map(Run, *(c.tolist() for c in (starts, starts + lengths, types, scores)))
    kept = sorted(without_collisions(sorted(runs, key=lambda r: -r.score), types_overlap=True))
    chances = [(words[r.first : r.last, r.type, INSIDE].max(), r.score) for r in kept]
    starts, stops, types = np.array([r[:3] for r in kept], dtype=np.int64).reshape(-1, 3).T
    return Mentions(
        positions[firsts[starts]],
        positions[lasts[stops - 1] - 1] + 1,
        types,
        np.array(chances, dtype=np.float32).reshape(-1, 2),
    )


def find_pairs(note: PreparedNote, mentions: Mentions, settings: JointSettings) -> Candidates:
    names = [settings.schema.entity_types[number] for number in mentions.types.tolist()]
    return candidates_among(note.document, names, mentions, settings.schema, settings.max_lengths)


def head_inputs(reading: Reading, mentions: Mentions, pairs: Candidates) -> dict[str, NDArray]:
    """What the attribute and relation heads take, beside the reading's vectors."""
    note = reading.note
    spans = np.searchsorted(reading.positions, mentions.spans)
    spans[:, 1] = np.minimum(spans[:, 1], spans[:, 0] + LONGEST_MENTION)
    spellings: dict[bytes, int] = {}
    names = np.array(
        [spellings.setdefault(note.ids[a:b].tobytes(), len(spellings)) for a, b in mentions.spans]
    )
    repeats = np.unique(names[pairs.heads] * len(names) + names[pairs.tails], return_inverse=True)
    edges = np.searchsorted(reading.positions, note.breaks.sentences)
    starts, ends = spans.T
    sentences = [
        np.maximum(edges[np.searchsorted(edges, starts, "right") - 1], starts - SENTENCE_MARGIN),
        np.minimum(edges[np.searchsorted(edges, ends)], ends + SENTENCE_MARGIN),
    ]
    return {
        "spans": spans,
        "sentences": np.column_stack(sentences),
        "types": mentions.types,
        "margins": (spans + np.array([-MARGIN, MARGIN])).clip(0, len(reading)),
        "pairs": np.column_stack([pairs.heads, pairs.tails]),
        "repeats": repeats[1],
        "gaps": gap_features(mentions, mentions.types, note.breaks, pairs.heads, pairs.tails),
    }


def head_blocks(inputs: dict[str, NDArray]) -> Iterator[tuple[Indices, Indices, slice, dict]]:
    """Split `head_inputs`, so that a long note's pairs are not all in memory at once.

    Yields the block's mentions, its pairs, its tokens, and its own inputs.
    """
    spans, pairs = inputs["spans"], inputs["pairs"]
    order = np.argsort(spans[:, 0], kind="stable")
    load = np.bincount(pairs[:, 0], minlength=len(spans))[order].cumsum()
    cuts = np.diff(spans[order, 0] // _BLOCK_TOKENS) | np.diff(load // _BLOCK_PAIRS)
    for own in np.split(order, np.flatnonzero(cuts) + 1):
        rows = np.flatnonzero(np.isin(pairs[:, 0], own))
        used = np.union1d(own, pairs[rows, 1])
        places = {name: inputs[name][used] for name in TOKEN_INPUTS}
        first, last = min(p.min() for p in places.values()), max(p.max() for p in places.values())
        # The graph needs a pair, so a block with none gets one that is then ignored.
        taken = {
            name: inputs[name][rows] if len(rows) else np.zeros((1, *inputs[name].shape[1:]), int)
            for name in ("pairs", "repeats", "gaps")
        }
        yield (
            used,
            rows,
            slice(first, last),
            {
                **{name: tokens - first for name, tokens in places.items()},
                "types": inputs["types"][used],
                "pairs": np.searchsorted(used, taken["pairs"]),
                "repeats": np.unique(taken["repeats"], return_inverse=True)[1],
                "gaps": taken["gaps"],
            },
        )
