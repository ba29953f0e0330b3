"""A corpus in memory: its notes by split, and what a run needs to know about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.schema import Schema
from medrel.text.tokens import TokenizedNote

DEFAULT_SEED = 42
NOTE_SPLITS = ("train", "validation", "test")

Notes = dict[str, list[Document]]


@dataclass(frozen=True)
class StoredPairs:
    """The pairs in a built dataset, and the settings that gave them."""

    files: Mapping[str, Sequence[Path]]
    tokenizer_digest: str | None
    """None if the pairs suit no tokenizer, and must be rebuilt."""
    max_lengths: Mapping[str, int]
    max_seq_length: int | None
    seed: int


@dataclass(frozen=True)
class Corpus:
    """A corpus's notes and labels, from its files or from a built dataset."""

    name: str
    """Its builder: made, n2c2, brat, bioc or jsonl. A built dataset keeps its source's."""
    format: str
    """The file format of its predictions."""
    schema: Schema
    notes: Notes = field(repr=False)
    """The splits that have notes. Mismatched mentions are still in."""
    seed: int = DEFAULT_SEED
    """The seed asked for, or else a built dataset's own, or else the default."""
    sample_notice: str | None = None
    """What to tell the user, if these are the bundled notes."""
    official_rules: str | None = None
    """Its challenge's scoring rules."""
    published_lengths: Mapping[str, int] | None = None
    """The paper's longest pair for each relation type."""
    stored: StoredPairs | None = None
    training_tokens: dict[str, list[TokenizedNote]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """What `tokenized_notes` keeps, by the tokenizer's digest."""

    @property
    def is_sample(self) -> bool:
        return self.sample_notice is not None


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise MedrelError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
    return seed
