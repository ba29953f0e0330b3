"""What the pair model and the shared model have in common: their candidates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from medrel.document import Document
from medrel.inference.candidates import Candidates, Reach, find_candidates
from medrel.inference.relations import with_gold_relations
from medrel.models.encoder_model import EncoderModel
from medrel.text.tokens import Flags, TokenizedNote, tokenize_notes


@dataclass(frozen=True)
class NotePairs:
    note: TokenizedNote
    candidates: Candidates
    sampled: Flags
    """The candidates that count: all of them, except in training."""


class RelationModel(EncoderModel):
    out_of_reach = "longer than their type's length limit, or outside the schema"

    @cached_property
    def brackets(self) -> list[int]:
        """The tokens that carry opening and closing tags."""
        return cast(list[int], self.tokenizer.convert_tokens_to_ids(["[", "]"]))

    def set_reach(self, reach: Reach) -> None:
        self.config.reach = dict(reach)

    def examples(self, notes: Iterable[NotePairs]) -> Sequence[Any]:
        """What `collate` takes, for these candidates."""
        raise NotImplementedError

    def pairs_in(self, documents: Sequence[Document]) -> list[NotePairs]:
        notes = []
        for note in tokenize_notes(documents, self.tokenizer):
            candidates = find_candidates(note, self.schema, self.config.reach)
            notes.append(NotePairs(note, candidates, np.ones(len(candidates), dtype=np.bool_)))
        return notes

    def training_examples(
        self, documents: Sequence[Document], sampled: Iterable[tuple[str, str, str]]
    ) -> Sequence[Any]:
        """`sampled` names the pairs to learn from by note, head and tail id."""
        named: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for note_id, head, tail in sampled:
            named[note_id].add((head, tail))
        notes = self.pairs_in(documents)
        return self.examples(_select(pairs, named[pairs.note.document.id]) for pairs in notes)

    def best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_gold_relations(pairs.note.document, self.schema, pairs.candidates)
            for pairs in self.pairs_in(documents)
        ]


def _select(pairs: NotePairs, named: set[tuple[str, str]]) -> NotePairs:
    ids, candidates = [entity.id for entity in pairs.note.document.entities], pairs.candidates
    positions = zip(candidates.heads.tolist(), candidates.tails.tolist(), strict=True)
    keep = np.array([(ids[head], ids[tail]) in named for head, tail in positions], dtype=np.bool_)
    return NotePairs(pairs.note, candidates, keep)
