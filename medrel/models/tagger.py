"""The transformer tagger: each entity type is tagged on its own, so types may overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel

from medrel.document import Document
from medrel.inference.batching import batches_within
from medrel.inference.mentions import Run, gold_runs, with_mentions, without_collisions
from medrel.models.configs import TaggerConfig
from medrel.models.encoder import TOKENS_AT_ONCE, Sequences
from medrel.models.encoder_model import EncoderModel
from medrel.models.labels import LabelAxes
from medrel.models.pretrained import Pretrained
from medrel.models.tag_head import (
    IGNORED,
    every_run,
    gold_tags,
    tag_axes,
    tag_head,
    tag_loss,
    tag_probabilities,
)
from medrel.schema import Schema
from medrel.text.clean import clean_note
from medrel.text.tokens import Flags, Indices, Tokens, plain_text_backend, split_at_digits
from medrel.text.windows import Breaks

_OVERLAP = 16
_LONGEST_MENTION = 128
_MASKED_SHARE = 0.05


@dataclass(frozen=True)
class Window:
    """The tokens that the encoder reads at once."""

    ids: Indices
    features: Flags
    """[tokens, 3]: it starts a line, it has a capital, and no space comes before it."""
    own: slice
    """The tokens that this window answers for; the rest is its overlap with its neighbours."""
    tags: Indices | None = None
    """[tokens, types, 2]: the place in a mention, and whether the mention ends here."""

    def __len__(self) -> int:
        return len(self.ids)


class Tagger(EncoderModel):
    """Finds mentions, in overlapping windows of a note."""

    config_class = TaggerConfig
    feature_count = 3
    why_impossible = "discontinuous, nested within their own type, or cut inside a token"

    def make_head(self) -> nn.Module:
        return tag_head(self.hidden_size, len(self.schema.entity_types))

    def label_axes(self) -> LabelAxes:
        return tag_axes("head", self.schema.entity_types)

    @classmethod
    def from_encoder(cls, pretrained: Pretrained, **settings: Any) -> Self:
        return super().from_encoder(pretrained, **{"trims_offsets": True, **settings})

    def forward(self, tags: Tensor, **sequences: Tensor) -> dict[str, Tensor]:
        loss = tag_loss(self.head(self.encoder(**sequences)).float(), tags)
        # A fixed divisor gives a token the same weight in a short window as in a long one.
        return {"loss": loss / (len(sequences["lengths"]) * self.window)}

    def examples(self, documents: Sequence[Document]) -> list[Window]:
        """The notes' tagged windows. Mentions that tags cannot express add no loss.

        Nor does a type that the notes lack, if the model is trained further.
        """
        types, windows = self.schema.entity_types, list[Window]()
        lacking = ~np.isin(types, Schema.infer(documents).entity_types) & self.has_lineage
        for document in map(clean_note, documents):
            tokens = self._tokens(document)
            runs = self._gold_runs(document.for_training(), tokens)
            tags = gold_tags(
                len(tokens.ids), len(types), runs, every_run(document, tokens.offsets, types)
            )
            tags[:, lacking, 0] = IGNORED
            windows += self._windows(document, tokens, tags)
        return windows

    def collate(self, examples: Sequence[Window]) -> dict[str, Tensor]:
        batch = _joined(examples)
        hidden = torch.rand(len(batch["ids"])) < _MASKED_SHARE
        batch["ids"] = batch["ids"].masked_fill(hidden, self.tokenizer.mask_token_id)
        tags = np.concatenate([window.tags for window in examples])
        return {**batch, "tags": torch.from_numpy(tags).long()}

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_mentions(d, tokens.offsets, self.schema.entity_types, self._gold_runs(d, tokens))
            for d, tokens in zip(documents, map(self._tokens, documents), strict=True)
        ]

    def _gold_runs(self, document: Document, tokens: Tokens) -> list[Run]:
        runs = gold_runs(document, tokens.offsets, self.schema.entity_types, types_overlap=True)
        return [run for run in runs if run.last - run.first <= _LONGEST_MENTION]

    def _tokens(self, document: Document) -> Tokens:
        return split_at_digits(document.text, plain_text_backend(self.tokenizer))

    def _windows(
        self, document: Document, tokens: Tokens, tags: NDArray | None = None
    ) -> Iterator[Window]:
        count, (starts, ends) = len(tokens.ids), tokens.offsets.T
        if self.config.trims_offsets:  # ModernBERT's offsets include the space before a word.
            spaced = np.array([document.text[at : at + 1] == " " for at in starts.tolist()], bool)
            starts = starts + (spaced & (ends - starts > 1))
        breaks = Breaks.of(document.text, starts)
        # Features give back what tokenizers lose: line breaks, capitals and missing spaces.
        features = np.zeros((count, self.feature_count), dtype=np.bool_)
        features[breaks.lines[:-1], 0] = True
        features[:, 1] = [document.text[start : start + 1].isupper() for start in starts.tolist()]
        features[1:, 2] = starts[1:] == ends[:-1]
        for first, last in breaks.windows(0, count, lambda: self.window - 2 * _OVERLAP):
            seen = slice(max(first - _OVERLAP, 0), last + _OVERLAP)
            own = slice(first - seen.start, last - seen.start)
            own_tags = None
            if tags is not None:
                own_tags = np.full_like(tags[seen], IGNORED)
                own_tags[own] = tags[first:last]
            yield Window(tokens.ids[seen], features[seen], own, own_tags)

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        types = self.schema.entity_types
        tokens = [self._tokens(document) for document in documents]
        windows = (w for d, p in zip(documents, tokens, strict=True) for w in self._windows(d, p))
        found = [np.zeros((0, len(types), 2), dtype=np.float32)]
        for batch in batches_within(windows, TOKENS_AT_ONCE, len):
            logits = self.head(self.encoder(**self.on_device(_joined(batch)))).float()
            parts = tag_probabilities(logits)[..., ::2].cpu().split([len(w) for w in batch])
            found += [part[w.own].numpy() for part, w in zip(parts, batch, strict=True)]
        by_note = np.split(np.concatenate(found), np.cumsum([len(p.ids) for p in tokens])[:-1])
        return [
            with_mentions(document, p.offsets, types, _decode(chances, self.config.threshold))
            for document, p, chances in zip(documents, tokens, by_note, strict=True)
        ]


def _joined(windows: Sequence[Window]) -> dict[str, Tensor]:
    parts = [Sequences(window.ids, window.features, np.array([len(window)])) for window in windows]
    return Sequences.join(parts).tensors()


def _decode(chances: NDArray[np.float32], threshold: float) -> list[Run]:
    """The mentions in [tokens, types, 2] probabilities of starting and of ending.

    A mention's probability is that it starts here, goes on, and then ends there.
    """
    runs = []
    for first, entity_type in np.argwhere(chances[..., 0] > threshold).tolist():
        ends = chances[first : first + _LONGEST_MENTION, entity_type, 1].copy()
        ends[len(chances) - first - 1 :] = 1.0
        ends[1:] *= np.cumprod(1 - ends[:-1])
        length = int(ends.argmax()) + 1
        score = float(chances[first, entity_type, 0] * ends[length - 1])
        if score > threshold:
            runs.append(Run(first, first + length, entity_type, score))
    runs.sort(key=lambda run: -run.score)
    # A second type for the same words must be likelier than not, or it is only a second guess.
    best = {run[:2]: run for run in reversed(runs)}
    likely = (run for run in runs if run.score > 0.5 or best[run[:2]] is run)
    return without_collisions(likely, types_overlap=True)


AutoModel.register(TaggerConfig, Tagger, exist_ok=True)
