"""The shared model: each stretch of a note is encoded once, for all of its pairs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel

from medrel.inference.batching import batches_within
from medrel.inference.candidates import gold_labels
from medrel.models.configs import SharedConfig
from medrel.models.encoder import TOKENS_AT_ONCE
from medrel.models.labels import SILENT_BIAS, LabelAxes, LabelAxis, output_axes, several_each
from medrel.models.relation_head import RelationHead
from medrel.models.relation_model import NotePairs, RelationModel
from medrel.models.shared.blocks import Block, blocks_of, collate_blocks
from medrel.models.shared.tagged_note import TaggedNote, feature_count
from medrel.text.tokens import Flags

_TRAINING_BLOCK = 512
_PREDICTION_BLOCK = 4096
_MASKED_SHARE = 0.15
_PAIRS_PER_BLOCK = 50
"""The loss is divided by this, so that a pair weighs the same in a sparse and a dense block."""


@dataclass(frozen=True)
class LabelledBlock:
    """One training example. `gold` and `in_loss` are [pairs, relation types]."""

    block: Block
    gold: Flags
    in_loss: Flags

    def __len__(self) -> int:
        return len(self.block)


class SharedModel(RelationModel):
    """Encodes a block of tagged text, and scores all its pairs with a `RelationHead`."""

    config_class = SharedConfig

    @property
    def feature_count(self) -> int:
        return feature_count(self.schema)

    def make_head(self) -> nn.Module:
        return RelationHead(self.hidden_size, len(self.schema.relation_types))

    def label_axes(self) -> LabelAxes:
        features = [*several_each(self.schema.entity_types, 2), "line start"]
        outputs = output_axes("head.output", self.schema.relation_names, SILENT_BIAS)
        return {"encoder.marks.weight": LabelAxis(features, axis=1), **outputs}

    def forward(
        self, gold: Tensor, in_loss: Tensor, blocks: Tensor, **batch: Tensor
    ) -> dict[str, Tensor]:
        loss = nn.functional.binary_cross_entropy_with_logits(
            self.logits(**batch), gold.float(), weight=in_loss, reduction="sum"
        )
        return {"loss": loss / (_PAIRS_PER_BLOCK * blocks)}

    def logits(self, ids: Tensor, features: Tensor, lengths: Tensor, **pairs: Tensor) -> Tensor:
        """[pairs, relation types], from the tensors of `Sequences` and of `RelationHead`."""
        logits: Tensor = self.head(self.encoder(ids, features, lengths), **pairs)
        return logits

    def examples(self, notes: Iterable[NotePairs]) -> list[LabelledBlock]:
        """Cut notes into blocks. Pairs that the sampler left out stay as rivals, with no loss."""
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
        """Batch blocks, with random windows and hidden names so that it learns from context."""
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

    def score_pairs(self, notes: Sequence[NotePairs]) -> NDArray[np.float32]:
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


def _random_mentions(block: Block) -> Tensor:
    """Which of the block's positions belong to a random share of its mentions."""
    owners, numbers = torch.from_numpy(block.note.owners[block.positions]).unique(
        return_inverse=True
    )
    hidden: Tensor = (torch.rand(len(owners)) < _MASKED_SHARE) & (owners >= 0)
    return hidden[numbers]


AutoModel.register(SharedConfig, SharedModel, exist_ok=True)
