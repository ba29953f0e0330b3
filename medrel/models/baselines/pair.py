"""The paper's model: one encoder pass per pair, from its first entity to its second."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.inference.batching import batches_within
from medrel.inference.candidates import Reach, gold_labels, pair_lengths
from medrel.inference.relations import with_relations
from medrel.models.configs import PairConfig
from medrel.models.encoder import TOKENS_AT_ONCE, Sequences
from medrel.models.relation_model import NotePairs, RelationModel
from medrel.text.tokens import Flags, TokenizedNote

_TAGS_PER_TYPE = 4
"""Opening and closing, for a head and for a tail."""


@dataclass(frozen=True, slots=True)
class Pair:
    note: TokenizedNote
    head: int
    tail: int
    length: int
    allowed: Flags
    gold: Flags

    def __len__(self) -> int:
        return self.length


class PairModel(RelationModel):
    config_class = PairConfig
    fine_tunes_gently = False

    @property
    def mark_count(self) -> int:
        return _TAGS_PER_TYPE * len(self.schema.entity_types)

    def make_head(self) -> nn.Module:
        size, labels = self.hidden_size, 1 + len(self.schema.relation_types)
        return nn.Sequential(
            nn.Linear(size, size), nn.Tanh(), nn.Dropout(0.1), nn.Linear(size, labels)
        )

    def set_reach(self, reach: Reach) -> None:
        longest = self.config.longest_sequence
        if max(reach.values()) > longest:
            raise MedrelError(
                f"this encoder reads at most {longest} tokens. Lower --max_seq_length, or "
                "use --architecture shared, whose reach has no such limit."
            )
        super().set_reach(reach)

    def forward(self, gold: Tensor, **batch: Tensor) -> dict[str, Tensor]:
        # A pair with several gold types shares its target among them.
        target = torch.cat([~gold.any(1, keepdim=True), gold], dim=1).float()
        target = target / target.sum(1, keepdim=True)
        return {"loss": nn.functional.cross_entropy(self.logits(**batch), target)}

    def logits(self, ids: Tensor, marks: Tensor, lengths: Tensor, allowed: Tensor) -> Tensor:
        """[pairs, 1 + relation types], where the first column is "no relation"."""
        logits: Tensor = self.head(self.encoder.sequence_vectors(ids, marks, lengths)).float()
        return logits.masked_fill(~nn.functional.pad(allowed, (1, 0), value=True), -1e4)

    def examples(self, notes: Iterable[NotePairs]) -> list[Pair]:
        found = []
        for pairs in notes:
            note, candidates = pairs.note, pairs.candidates[pairs.sampled]
            columns: tuple[Any, ...] = (
                candidates.heads.tolist(),
                candidates.tails.tolist(),
                pair_lengths(note, candidates.heads, candidates.tails).tolist(),
                candidates.allowed,
                gold_labels(note.document, candidates, self.schema) & candidates.allowed,
            )
            found += [Pair(note, *row) for row in zip(*columns, strict=True)]
        return found

    def collate(self, examples: Sequence[Pair]) -> dict[str, Tensor]:
        return {
            **Sequences.join([self._tagged(pair) for pair in examples]).tensors(),
            "allowed": torch.from_numpy(np.stack([pair.allowed for pair in examples])),
            "gold": torch.from_numpy(np.stack([pair.gold for pair in examples])),
        }

    def _tagged(self, pair: Pair) -> Sequences:
        """Each tag is a bracket with a mark for the entity's type and role."""
        note = pair.note
        tags = []
        for role, entity in enumerate((pair.head, pair.tail)):
            entity_type = self.schema.entity_types.index(note.document.entities[entity].type)
            mark = _TAGS_PER_TYPE * entity_type + 2 * role
            tags.append((note.starts[entity], True, mark, self.brackets[0]))
            tags.append((note.ends[entity], False, mark + 1, self.brackets[1]))
        places, _, tag_marks, tag_ids = np.array(sorted(tags)).T
        first, last = places[0], places[-1]
        ids = np.insert(note.ids[first:last], places - first, tag_ids)
        marks = np.zeros((len(ids), self.mark_count), dtype=np.bool_)
        marks[places - first + np.arange(len(tags)), tag_marks] = True
        return Sequences(ids, marks, np.array([len(ids)]))

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        notes = self.pairs_in(documents)
        pairs = self.examples(notes)
        probabilities = np.zeros((len(pairs), 1 + len(self.schema.relation_types)), np.float32)
        by_length = sorted(range(len(pairs)), key=lambda row: pairs[row].length)
        for rows in batches_within(by_length, TOKENS_AT_ONCE, lambda row: pairs[row].length):
            batch = self.on_device(self.collate([pairs[row] for row in rows]))
            del batch["gold"]
            probabilities[rows] = self.logits(**batch).softmax(1).cpu().numpy()
        chosen = probabilities.argmax(1)[:, None] == np.arange(1, probabilities.shape[1])
        candidates = [note.candidates for note in notes]
        return with_relations(documents, self.schema, candidates, probabilities[:, 1:], chosen)


AutoModel.register(PairConfig, PairModel, exist_ok=True)
