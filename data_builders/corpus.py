"""A corpus in memory: its notes by split, and what a run needs to know about them."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import numpy as np

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.schema import Schema

logger = logging.getLogger(__name__)

DEFAULT_SEED = 42
NOTE_SPLITS = ("train", "validation", "test")

Notes = dict[str, list[Document]]


@dataclass(frozen=True)
class StoredPairs:
    """The pairs in a built dataset, and the settings that gave them."""

    files: Mapping[str, Sequence[Path]]
    tokenizer_digest: str
    reach: Mapping[str, int]
    max_seq_length: int | None
    seed: int


@dataclass(frozen=True)
class Corpus:
    name: str
    """Its builder: made, n2c2, brat or bioc. A built dataset keeps its source's."""
    format: str
    """The file format of its predictions."""
    schema: Schema
    notes: Notes = field(repr=False)
    """The splits that have notes. Mismatched mentions are still in."""
    seed: int = DEFAULT_SEED
    """The seed asked for, or else a built dataset's own, or else the default."""
    sample_notice: str | None = None
    official_rules: str | None = None
    published_reach: Mapping[str, int] | None = None
    stored: StoredPairs | None = None

    @property
    def is_sample(self) -> bool:
        return self.sample_notice is not None


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise MedrelError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
    return seed


def split_notes(parts: Notes, validation_share: float, seed: int) -> Notes:
    """Order each part by id, and take validation notes out of train unless there are some."""
    notes = {name: sorted(part, key=attrgetter("id")) for name, part in parts.items()}
    train = notes["train"]
    if not notes.get("validation") and len(train) > 1:
        count = max(1, round(validation_share * len(train)))
        held_out = set(np.random.default_rng(seed).permutation(len(train))[:count].tolist())
        notes["train"] = [note for at, note in enumerate(train) if at not in held_out]
        notes["validation"] = [note for at, note in enumerate(train) if at in held_out]
    return {name: notes[name] for name in NOTE_SPLITS if notes.get(name)}


def check_parts(parts: Notes) -> None:
    """Refuse an id that repeats within a part, and warn of notes that leak from training."""
    for name, part in parts.items():
        for note_id, count in Counter(note.id for note in part).items():
            if count > 1:
                raise MedrelError(f"the {name} part has {count} notes with the id {note_id}")
    trained_on = {note.text for note in parts["train"] if note.text.strip()}
    for name in NOTE_SPLITS[1:]:
        if leaked := [note.id for note in parts.get(name, ()) if note.text in trained_on]:
            logger.warning(
                "%d %s notes (the first is %s) have the same text as a training note, which "
                "flatters their scores.",
                len(leaked),
                name,
                leaked[0],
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
