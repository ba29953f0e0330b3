"""What the pair model and the shared model have in common: candidates and calibration."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from medrel.document import Document
from medrel.inference.candidates import (
    Candidates,
    MaxLengths,
    SampledPairs,
    find_candidates,
    gold_labels,
)
from medrel.inference.relations import choose_relations, with_gold_relations, with_relations
from medrel.models.calibration import fit_calibration
from medrel.models.encoder_model import EncoderModel
from medrel.text.clean import clean_note
from medrel.text.tokens import Flags, TokenizedNote, tokenize_notes


@dataclass(frozen=True)
class NotePairs:
    """A note's tokens and its candidate pairs."""

    note: TokenizedNote
    candidates: Candidates
    sampled: Flags
    """[pairs]: the candidates that count. All of them do, except in training."""


class RelationModel(EncoderModel):
    """Links given mentions. Subclasses say how candidates become examples and logits."""

    why_impossible = "longer than their type's maximum length, or outside the schema"

    @cached_property
    def brackets(self) -> list[int]:
        """The tokens that carry opening and closing tags."""
        return cast(list[int], self.tokenizer.convert_tokens_to_ids(["[", "]"]))

    def set_max_lengths(self, max_lengths: MaxLengths) -> None:
        self.config.reach = dict(max_lengths)

    def examples(self, notes: Iterable[NotePairs]) -> Sequence[Any]:
        """What `collate` takes, for these candidates."""
        raise NotImplementedError

    def score_pairs(self, notes: Sequence[NotePairs]) -> NDArray[np.float32]:
        """[all notes' candidates, relation types] logits, before calibration."""
        raise NotImplementedError

    def pairs_in(self, documents: Sequence[Document]) -> list[NotePairs]:
        """The candidates of notes that are already clean."""
        return [self._pairs(note) for note in tokenize_notes(documents, self.tokenizer)]

    def _pairs(self, note: TokenizedNote) -> NotePairs:
        candidates = find_candidates(note, self.schema, self.config.reach)
        return NotePairs(note, candidates, np.ones(len(candidates), dtype=np.bool_))

    def training_examples(
        self, notes: Sequence[TokenizedNote], sampled: SampledPairs | None
    ) -> Sequence[Any]:
        """What `collate` takes, for these clean notes. Without `sampled`, every pair counts.

        If the model is trained further, a relation type that the notes lack adds no loss.
        """
        found = [self._pairs(note) for note in notes]
        if sampled is not None:
            found = [_select(pairs, sampled.get(pairs.note.document.id, ())) for pairs in found]
        if self.has_lineage:
            seen = {relation.type for note in notes for relation in note.document.relations}
            labelled = np.isin(self.schema.relation_names, list(seen))
            found = [_with_types(pairs, labelled) for pairs in found]
        return self.examples(found)

    def calibrate(self, documents: Sequence[Document]) -> None:
        notes = self.pairs_in([clean_note(document) for document in documents])
        allowed = np.concatenate([pairs.candidates.allowed for pairs in notes])
        gold = [gold_labels(p.note.document, p.candidates, self.schema) for p in notes]
        with torch.no_grad():
            logits = self.eval().score_pairs(notes)
        self.config.calibration = fit_calibration(logits[allowed], np.concatenate(gold)[allowed])

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        notes = self.pairs_in(documents)
        candidates = [pairs.candidates for pairs in notes]
        slope, intercept = self.config.calibration or (1.0, 0.0)
        logits = torch.from_numpy(slope * self.score_pairs(notes) + intercept)
        probabilities = logits.sigmoid().numpy()
        probabilities *= np.concatenate([pairs.allowed for pairs in candidates])
        first_entities = np.cumsum([0, *(len(document.entities) for document in documents[:-1])])
        heads = np.concatenate(
            [c.heads + n for c, n in zip(candidates, first_entities, strict=True)]
        )
        chosen = choose_relations(probabilities, heads, self.config.threshold)
        return with_relations(documents, self.schema, candidates, probabilities, chosen)

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_gold_relations(pairs.note.document, self.schema, pairs.candidates)
            for pairs in self.pairs_in(documents)
        ]


def _with_types(pairs: NotePairs, types: Flags) -> NotePairs:
    allowed = pairs.candidates.allowed & types
    narrowed = replace(pairs.candidates, allowed=allowed)
    return NotePairs(pairs.note, narrowed, pairs.sampled & allowed.any(1))


def _select(pairs: NotePairs, named: Collection[tuple[str, str]]) -> NotePairs:
    ids, candidates = [entity.id for entity in pairs.note.document.entities], pairs.candidates
    positions = zip(candidates.heads.tolist(), candidates.tails.tolist(), strict=True)
    keep = np.array([(ids[head], ids[tail]) in named for head, tail in positions], dtype=np.bool_)
    return NotePairs(pairs.note, candidates, keep)
