"""A pretrained transformer that reads many sequences of unequal length with little padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, BertModel

from medrel.text.tokens import Flags, Indices

TOKENS_AT_ONCE = 32_768
"""How much a model gathers, across notes, for one call of its encoder."""


@dataclass(frozen=True)
class Sequences:
    """Sequences laid end to end, without the encoder's two special tokens.

    Each feature that a token has, such as being an entity's tag, adds a learned embedding to it.
    Features have no spelling, so nothing in a note can pass for one.
    """

    ids: Indices
    """[tokens]"""
    features: Flags
    """[tokens, features]"""
    lengths: Indices
    """[sequences]"""

    @classmethod
    def join(cls, parts: Sequence["Sequences"]) -> "Sequences":
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.lengths for part in parts]),
        )

    def tensors(self) -> dict[str, Tensor]:
        return {name: torch.from_numpy(array) for name, array in vars(self).items()}


def _packed_attention(
    module: nn.Module, *tensors: Any, packed_widths: list[int] | None = None, **options: Any
) -> tuple[Tensor, Any]:
    """Standard attention, within each of the sequences that lie end to end in one row."""
    attend = AttentionInterface()["sdpa"]
    if packed_widths is None:
        return cast(tuple[Tensor, Any], attend(module, *tensors, **options))
    parts = zip(*(s.float().split(packed_widths, dim=2) for s in tensors[:3]), strict=True)
    with torch.autocast("cpu", enabled=False):  # Its bfloat16 kernel is the slower one.
        attended = [attend(module, *part, None, **options)[0] for part in parts]
    return torch.cat(attended, dim=1), None


_PACKED_ATTENTION = "medrel_packed"
AttentionInterface.register(_PACKED_ATTENTION, _packed_attention)
AttentionMaskInterface.register(_PACKED_ATTENTION, AttentionMaskInterface()["sdpa"])


class TextEncoder(nn.Module):
    """Encodes `Sequences` with a transformer. Its `marks` layer holds the feature embeddings."""

    transformer: Any
    """A `PreTrainedModel`, or the `OnnxTransformer` that replaces it."""

    def __init__(self, transformer: Any, features: int, special_ids: Sequence[int]):
        super().__init__()
        self.transformer = transformer
        self.first_id, self.last_id = special_ids
        width = transformer.get_input_embeddings().embedding_dim
        self.marks = nn.Linear(features, width, bias=False)
        self._attention_dropouts = [
            (module.dropout, module.dropout.p)
            for module in transformer.modules()
            if type(module).__name__.endswith("SelfAttention")
            and isinstance(getattr(module, "dropout", None), nn.Dropout)
        ]
        self._can_pack = isinstance(transformer, BertModel)
        if self._can_pack:
            transformer.set_attn_implementation(_PACKED_ATTENTION)

    def forward(
        self, ids: Tensor, features: Tensor, lengths: Tensor, added: Tensor | None = None
    ) -> Tensor:
        """[tokens, hidden]: a vector for every token, in the order given.

        `added` is [tokens, embedding], a further term of the tokens' input vectors.
        """
        if self._packs(ids):
            hidden, inside, _ = self._read_packed(ids, features, lengths, added)
            return hidden.index_select(0, inside).float()
        vectors, positions = [], []
        for _, hidden, inside, places in self._read(ids, features, lengths, added):
            vectors.append(hidden[inside])
            positions.append(places[inside])
        return torch.cat(vectors).index_select(0, torch.cat(positions).argsort())

    def sequence_vectors(self, ids: Tensor, features: Tensor, lengths: Tensor) -> Tensor:
        """[sequences, hidden]: the vector of each sequence's first special token."""
        if self._packs(ids):
            hidden, _, firsts = self._read_packed(ids, features, lengths, None)
            return hidden.index_select(0, firsts).float()
        groups = [
            (rows, hidden[:, 0].clone()) for rows, hidden, *_ in self._read(ids, features, lengths)
        ]
        rows, vectors = zip(*groups, strict=True)
        return torch.cat(vectors).index_select(0, torch.cat(rows).argsort())

    def train(self, mode: bool = True) -> Self:
        """Set the mode. A CPU trains without attention dropout, which its fused kernel lacks."""
        on_cpu = self.marks.weight.device.type == "cpu"
        for dropout, rate in self._attention_dropouts:
            dropout.p = 0.0 if on_cpu else rate
        return super().train(mode)

    def halve_weights(self, dtype: torch.dtype) -> None:
        """Cast the weights but not the buffers: rounded rotary frequencies blur positions."""
        for weights in self.parameters():
            weights.data = weights.data.to(dtype)

    def _embed(self, ids: Tensor, features: Tensor, added: Tensor | None) -> Tensor:
        """[tokens + 2, embedding]: the tokens' input vectors, then the two special tokens'."""
        # One lookup serves all groups, because each lookup's gradient is as large as the table.
        special = ids.new_tensor([self.first_id, self.last_id])
        embedded = self.transformer.get_input_embeddings()(torch.cat([ids, special]))
        embedded = embedded + self.marks(
            nn.functional.pad(features, (0, 0, 0, 2)).to(embedded.dtype)
        )
        if added is not None:
            embedded = embedded + nn.functional.pad(added, (0, 0, 0, 2)).to(embedded.dtype)
        result: Tensor = embedded
        return result

    def _packs(self, ids: Tensor) -> bool:
        return self.training and self._can_pack and ids.device.type == "cpu"

    def _read_packed(
        self, ids: Tensor, features: Tensor, lengths: Tensor, added: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Encode the sequences as one row, in which each attends only to itself. A CPU's training
        step then has no padding, and few large products in place of many small ones.

        Returns the row's vectors, and the places in it of the tokens and of each sequence's start.
        """
        widths = lengths + 2
        steps = torch.cat([torch.arange(width) for width in widths.tolist()])
        inside = (steps > 0) & (steps <= lengths.repeat_interleave(widths))
        places = torch.where(inside, inside.cumsum(0) - 1, len(ids) + (steps > 0))
        hidden: Tensor = self.transformer(
            inputs_embeds=self._embed(ids, features, added).index_select(0, places)[None],
            position_ids=steps[None],
            token_type_ids=torch.zeros_like(steps)[None],
            packed_widths=widths.tolist(),
        )[0]
        return hidden[0], inside.nonzero()[:, 0], widths.cumsum(0) - widths

    def _read(
        self, ids: Tensor, features: Tensor, lengths: Tensor, added: Tensor | None = None
    ) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Encode similar lengths together; yield rows, vectors, real tokens and their positions."""
        embedded = self._embed(ids, features, added)
        starts = lengths.cumsum(0) - lengths
        sorted_lengths, order = lengths.sort(descending=True, stable=True)
        widths = (sorted_lengths + 2).tolist()
        for first, last in pairwise(_group_edges(widths, ids.device)):
            rows = order[first:last]
            steps = torch.arange(-1, widths[first] - 1, device=ids.device)
            inside = (steps >= 0) & (steps < lengths[rows, None])
            places = torch.where(inside, starts[rows, None] + steps, len(ids) + (steps >= 0))
            hidden = self.transformer(
                inputs_embeds=nn.functional.embedding(places, embedded),
                attention_mask=(steps <= lengths[rows, None]).long(),
            )[0].float()
            yield rows, hidden, inside, places


def _group_edges(widths: list[int], device: torch.device) -> list[int]:
    """Cut descending widths wherever padding would cost more than another encoder call."""
    most_tokens, most_padding = TOKENS_AT_ONCE, 4096
    if device.type == "cpu":  # Small groups stay within the cores' caches.
        most_tokens, most_padding = 512 * max(2, torch.get_num_threads()), 40
    edges, padding = [0], 0
    for row, width in enumerate(widths[1:], start=1):
        widest = widths[edges[-1]]
        padding += widest - width
        if padding > most_padding or (row - edges[-1] + 1) * widest > most_tokens:
            edges.append(row)
            padding = 0
    return [*edges, len(widths)]
