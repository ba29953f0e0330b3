"""What the pair model and the shared model have in common: their candidates."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from medrel.document import Document
from medrel.inference.candidates import Candidates, Reach, SampledPairs, find_candidates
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
    why_impossible = "longer than their type's length limit, or outside the schema"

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
        self, documents: Sequence[Document], sampled: SampledPairs | None
    ) -> Sequence[Any]:
        """What `collate` takes, for these notes. Without `sampled`, every pair counts."""
        notes = self.pairs_in(documents)
        if sampled is not None:
            notes = [_select(pairs, sampled.get(pairs.note.document.id, ())) for pairs in notes]
        return self.examples(notes)

    def best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_gold_relations(pairs.note.document, self.schema, pairs.candidates)
            for pairs in self.pairs_in(documents)
        ]


def _select(pairs: NotePairs, named: Collection[tuple[str, str]]) -> NotePairs:
    ids, candidates = [entity.id for entity in pairs.note.document.entities], pairs.candidates
    positions = zip(candidates.heads.tolist(), candidates.tails.tolist(), strict=True)
    keep = np.array([(ids[head], ids[tail]) in named for head, tail in positions], dtype=np.bool_)
    return NotePairs(pairs.note, candidates, keep)
