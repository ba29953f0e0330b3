"""The shared model: each stretch of a note is encoded once, for all of its pairs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel

from medrel.document import Document
from medrel.inference.batching import batches_within
from medrel.inference.candidates import gold_labels
from medrel.inference.relations import choose_relations, with_relations
from medrel.models.calibration import fit_calibration
from medrel.models.configs import SharedConfig
from medrel.models.encoder import TOKENS_AT_ONCE
from medrel.models.relation_head import RelationHead
from medrel.models.relation_model import NotePairs, RelationModel
from medrel.models.shared.blocks import Block, blocks_of, collate_blocks
from medrel.models.shared.tagged_note import TaggedNote, mark_count
from medrel.text.tokens import Flags

_TRAINING_BLOCK = 512
_PREDICTION_BLOCK = 4096
_MASKED_SHARE = 0.15
_PAIRS_PER_BLOCK = 50
"""The loss is divided by this, so that a pair weighs the same in a sparse and a dense block."""


@dataclass(frozen=True)
class LabelledBlock:
    block: Block
    gold: Flags
    in_loss: Flags

    def __len__(self) -> int:
        return len(self.block)


class SharedModel(RelationModel):
    config_class = SharedConfig

    @property
    def mark_count(self) -> int:
        return mark_count(self.schema)

    def make_head(self) -> nn.Module:
        return RelationHead(self.hidden_size, len(self.schema.relation_types))

    def forward(
        self, gold: Tensor, in_loss: Tensor, blocks: Tensor, **batch: Tensor
    ) -> dict[str, Tensor]:
        loss = nn.functional.binary_cross_entropy_with_logits(
            self.logits(**batch), gold.float(), weight=in_loss, reduction="sum"
        )
        return {"loss": loss / (_PAIRS_PER_BLOCK * blocks)}

    def logits(self, ids: Tensor, marks: Tensor, lengths: Tensor, **pairs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(ids, marks, lengths), **pairs)
        return logits

    def examples(self, notes: Iterable[NotePairs]) -> list[LabelledBlock]:
        """Pairs that the sampler left out stay as rivals, but add nothing to the loss."""
        size = max(_TRAINING_BLOCK, 2 * max(self.config.reach.values()))
        examples = []
        for pairs in notes:
            gold = gold_labels(pairs.note.document, pairs.candidates, self.schema)
            in_loss = pairs.candidates.allowed & pairs.sampled[:, None]
            examples += [
                LabelledBlock(block, gold[block.rows], in_loss[block.rows])
                for block in self._blocks(pairs, size)
                if in_loss[block.rows].any()
            ]
        return examples

    def collate(self, examples: Sequence[LabelledBlock]) -> dict[str, Tensor]:
        """Windows of random size and hidden names teach the model to read the context."""
        sizes = self.window * 3 // 8, min(self.window * 3 // 2, self.longest_window)
        blocks = [example.block for example in examples]
        batch = collate_blocks(blocks, lambda: int(torch.randint(*sizes, ())))
        hidden = torch.cat([_random_mentions(block) for block in blocks])
        return {
            **batch,
            "ids": batch["ids"].masked_fill(hidden, self.tokenizer.mask_token_id),
            "gold": torch.from_numpy(np.concatenate([example.gold for example in examples])),
            "in_loss": torch.from_numpy(np.concatenate([example.in_loss for example in examples])),
            "blocks": torch.tensor(len(blocks)),
        }

    def calibrate(self, documents: Sequence[Document]) -> None:
        notes = self.pairs_in(documents)
        allowed = np.concatenate([pairs.candidates.allowed for pairs in notes])
        gold = [
            gold_labels(d, p.candidates, self.schema) for d, p in zip(documents, notes, strict=True)
        ]
        with torch.no_grad():
            logits = self.eval().score_pairs(notes)
        self.config.calibration = fit_calibration(logits[allowed], np.concatenate(gold)[allowed])

    def score_pairs(self, notes: Sequence[NotePairs]) -> NDArray[np.float32]:
        """[all notes' candidates, relation types] logits, before calibration."""
        firsts = np.cumsum([0, *(len(pairs.candidates) for pairs in notes)])
        logits = np.zeros((firsts[-1], len(self.schema.relation_types)), dtype=np.float32)
        size = max(_PREDICTION_BLOCK, 8 * max(self.config.reach.values()))
        placed = (
            (block, first + block.rows)
            for pairs, first in zip(notes, firsts[:-1], strict=True)
            for block in self._blocks(pairs, size)
        )
        for batch in batches_within(placed, TOKENS_AT_ONCE, lambda p: max(map(len, p))):
            blocks, rows = zip(*batch, strict=True)
            inputs = self.on_device(collate_blocks(blocks, lambda: self.window))
            logits[np.concatenate(rows)] = self.logits(**inputs).cpu().numpy()
        return logits

    def _blocks(self, pairs: NotePairs, size: int) -> Iterator[Block]:
        if len(pairs.candidates):
            note = TaggedNote.of(pairs.note, self.schema, self.brackets[0])
            yield from blocks_of(note, pairs.candidates, size)

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        notes = self.pairs_in(documents)
        candidates = [pairs.candidates for pairs in notes]
        slope, intercept = self.config.calibration or (1.0, 0.0)
        probabilities = (
            torch.from_numpy(slope * self.score_pairs(notes) + intercept).sigmoid().numpy()
        )
        probabilities *= np.concatenate([pairs.allowed for pairs in candidates])
        first_entities = np.cumsum([0, *(len(document.entities) for document in documents[:-1])])
        heads = np.concatenate(
            [c.heads + n for c, n in zip(candidates, first_entities, strict=True)]
        )
        chosen = choose_relations(probabilities, heads, self.config.threshold)
        return with_relations(documents, self.schema, candidates, probabilities, chosen)


def _random_mentions(block: Block) -> Tensor:
    """Which of the block's positions belong to a random share of its mentions."""
    owners, numbers = torch.from_numpy(block.note.owners[block.positions]).unique(
        return_inverse=True
    )
    hidden: Tensor = (torch.rand(len(owners)) < _MASKED_SHARE) & (owners >= 0)
    return hidden[numbers]


AutoModel.register(SharedConfig, SharedModel, exist_ok=True)
