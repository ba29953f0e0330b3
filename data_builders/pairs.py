"""The `pairs` config: which pairs each split holds, and their rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress, islice
from typing import TYPE_CHECKING

import pyarrow as pa
from datasets import Features, List, Value

from data_builders.corpus import Corpus
from data_builders.tokenization import tokenized_notes
from medrel.document import Span
from medrel.errors import MedrelError
from medrel.inference.candidates import MaxLengths
from sampling import LabelledPairs, label_pairs, sample_all, sample_edge, sample_random

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

PAIR_SPLITS = ("train_edge", "train_random", "train_all", "validation", "test")
PAIR_FEATURES = Features(
    note_id=Value("string"),
    head=Value("string"),
    tail=Value("string"),
    head_type=Value("string"),
    tail_type=Value("string"),
    labels=List(Value("string")),
    length=Value("int32"),
    text=Value("string"),
)
_ROWS_PER_TABLE = 10_000


class PairSplits:
    """A corpus's pairs under one tokenizer, set of maximum lengths and seed."""

    def __init__(
        self, corpus: Corpus, tokenizer: PreTrainedTokenizerBase, max_lengths: MaxLengths, seed: int
    ) -> None:
        self.corpus, self.tokenizer, self.max_lengths, self.seed = (
            corpus,
            tokenizer,
            max_lengths,
            seed,
        )
        self._candidates: dict[str, list[LabelledPairs]] = {}

    def __getitem__(self, split: str) -> list[LabelledPairs]:
        check_splits([split])
        match split:
            case "train_edge":
                return sample_edge(self.candidates("train"), self.seed)
            case "train_random":
                return sample_random(self.candidates("train"), self.seed)
            case "train_all":
                return sample_all(self.candidates("train"))
            case _:
                return self.candidates(split)

    def candidates(self, note_split: str) -> list[LabelledPairs]:
        if note_split not in self._candidates:
            self._candidates[note_split] = [
                label_pairs(note, self.corpus.schema, self.max_lengths)
                for note in tokenized_notes(self.corpus, self.tokenizer, note_split)
            ]
        return self._candidates[note_split]


def check_splits(splits: Iterable[str]) -> None:
    for split in splits:
        if split not in PAIR_SPLITS:
            raise MedrelError(f"there is no split {split}; there are {', '.join(PAIR_SPLITS)}")


def pair_tables(notes: Iterable[LabelledPairs], names: tuple[str, ...]) -> Iterator[pa.Table]:
    """The rows in small batches, since their text far outweighs the notes'."""
    rows = (row for pairs in notes for row in _rows(pairs, names))
    while batch := list(islice(rows, _ROWS_PER_TABLE)):
        yield pa.table(list(zip(*batch, strict=True)), schema=PAIR_FEATURES.arrow_schema)


def _rows(pairs: LabelledPairs, names: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
    note = pairs.document
    entities = note.entities
    extents = [(entity.start, entity.end) for entity in entities]
    columns = (pairs.heads, pairs.tails, pairs.labels, pairs.lengths)
    for at_head, at_tail, gold, length in zip(*(c.tolist() for c in columns), strict=True):
        head, tail = entities[at_head], entities[at_tail]
        text = tagged_span(note.text, extents[at_head], extents[at_tail])
        labels = list(compress(names, gold))
        yield note.id, head.id, tail.id, head.type, tail.type, labels, length, text


def tagged_span(text: str, head: Span, tail: Span) -> str:
    """The text from the first mention to the second, with tags around both."""
    outer, inner = ("head", head), ("tail", tail)
    if (tail[0], -tail[1]) < (head[0], -head[1]):
        outer, inner = inner, outer
    (first, (a, b)), (second, (c, d)) = outer, inner
    if b <= c:
        return f"<{first}>{text[a:b]}</{first}>{text[b:c]}<{second}>{text[c:d]}</{second}>"
    if d <= b:
        return f"<{first}>{text[a:c]}<{second}>{text[c:d]}</{second}>{text[d:b]}</{first}>"
    return f"<{first}>{text[a:c]}<{second}>{text[c:b]}</{first}>{text[b:d]}</{second}>"
