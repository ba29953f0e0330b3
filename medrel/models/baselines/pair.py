"""The paper's model: one encoder pass per pair, from its first entity to its second."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.inference.batching import batches_within
from medrel.inference.candidates import MaxLengths, gold_labels, pair_lengths
from medrel.inference.relations import with_relations
from medrel.models.configs import PairConfig
from medrel.models.encoder import TOKENS_AT_ONCE, Sequences
from medrel.models.labels import SILENT_BIAS, LabelAxes, LabelAxis, output_axes, several_each
from medrel.models.pretrained import Pretrained
from medrel.models.relation_model import NotePairs, RelationModel
from medrel.schema import Schema
from medrel.text.tokens import Flags, TokenizedNote

_TAGS_PER_TYPE = 4
"""Opening and closing, for a head and for a tail."""
_TAG_RATE_FACTOR = 10
"""The tags start at random, so they have further to go than pretrained weights."""


@dataclass(frozen=True, slots=True)
class Pair:
    """One example. `head` and `tail` are places among the note's entities; `allowed` and `gold`
    are [relation types]."""

    note: TokenizedNote
    head: int
    tail: int
    length: int
    allowed: Flags
    gold: Flags

    def __len__(self) -> int:
        return self.length


class PairModel(RelationModel):
    """Classifies each tagged pair from its sequence vector, as stock BERT classifies a text."""

    config_class = PairConfig
    head: Any
    fine_tunes_gently = False

    @property
    def feature_count(self) -> int:
        return _TAGS_PER_TYPE * len(self.schema.entity_types)

    def make_head(self) -> nn.Module:
        """BERT's pooler, then its classifier."""
        size, labels = self.hidden_size, 1 + len(self.schema.relation_types)
        classifier = nn.Linear(size, labels)
        nn.init.normal_(classifier.weight, std=0.02)
        nn.init.zeros_(classifier.bias)
        return nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Dropout(0.1), classifier)

    def label_axes(self) -> LabelAxes:
        tags = several_each(self.schema.entity_types, _TAGS_PER_TYPE)
        outputs = output_axes("head.3", [None, *self.schema.relation_names], None)
        return {"encoder.marks.weight": LabelAxis(tags, axis=1), **outputs}

    @classmethod
    def from_encoder(cls, pretrained: Pretrained, **settings: Any) -> Self:
        """An untrained model that keeps the encoder's pretrained pooler, if it has one."""
        pooler = getattr(getattr(pretrained.transformer, "pooler", None), "dense", None)
        model = super().from_encoder(pretrained, **settings)
        if pooler is not None:
            model.head[0].load_state_dict(pooler.state_dict())
        return model

    def extended(self, labels: Schema, provenance: dict[str, Any]) -> Self:
        model = super().extended(labels, provenance)
        classifier, known = model.head[3], 1 + len(self.schema.relation_types)
        # Under a softmax, a new type is unlikely only if it stays below "no relation".
        classifier.weight.data[known:] = classifier.weight.data[0]
        classifier.bias.data[known:] = classifier.bias.data[0] + SILENT_BIAS
        return model

    def _prepare_embeddings(self) -> None:
        """Start each tag as an independent random token: its embedding cancels its bracket."""
        super()._prepare_embeddings()
        table, tags = self.embeddings.weight.data, self.encoder.marks.weight.data
        brackets = table[self.brackets].repeat(self.feature_count // 2, 1)
        tags.normal_(std=table.std().item()).sub_(brackets.T)

    def learning_rate_of(self, parameter_name: str, learning_rate: float) -> float:
        is_tags = parameter_name == "encoder.marks.weight"
        return _TAG_RATE_FACTOR * learning_rate if is_tags else learning_rate

    def set_max_lengths(self, max_lengths: MaxLengths) -> None:
        longest = self.config.longest_sequence
        if max(max_lengths.values()) > longest:
            raise MedrelError(
                f"this encoder reads at most {longest} tokens. Lower --max_seq_length, or "
                "use --architecture joint or shared, which have no such limit."
            )
        super().set_max_lengths(max_lengths)

    def forward(self, gold: Tensor, **batch: Tensor) -> dict[str, Tensor]:
        # A pair with several gold types shares its target among them.
        target = torch.cat([~gold.any(1, keepdim=True), gold], dim=1).float()
        target = target / target.sum(1, keepdim=True)
        return {"loss": nn.functional.cross_entropy(self.logits(**batch), target)}

    def logits(self, ids: Tensor, features: Tensor, lengths: Tensor, allowed: Tensor) -> Tensor:
        """[pairs, 1 + relation types], where the first column is "no relation"."""
        logits: Tensor = self.head(self.encoder.sequence_vectors(ids, features, lengths)).float()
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
        """The pair's tokens and tags. A tag is a bracket with a feature for its type and role."""
        note = pair.note
        tags = []
        for role, entity in enumerate((pair.head, pair.tail)):
            entity_type = self.schema.entity_types.index(note.document.entities[entity].type)
            feature = _TAGS_PER_TYPE * entity_type + 2 * role
            tags.append((note.starts[entity], True, feature, self.brackets[0]))
            tags.append((note.ends[entity], False, feature + 1, self.brackets[1]))
        places, _, tag_features, tag_ids = np.array(sorted(tags)).T
        first, last = places[0], places[-1]
        ids = np.insert(note.ids[first:last], places - first, tag_ids)
        features = np.zeros((len(ids), self.feature_count), dtype=np.bool_)
        features[places - first + np.arange(len(tags)), tag_features] = True
        return Sequences(ids, features, np.array([len(ids)]))

    def calibrate(self, documents: Sequence[Document]) -> None:
        """Refit the calibration of a model that has one. The paper's model has none."""
        if self.config.calibration is not None:
            super().calibrate(documents)

    def score_pairs(self, notes: Sequence[NotePairs]) -> NDArray[np.float32]:
        return self._probabilities(notes)[:, 1:].logit(eps=1e-6).numpy()

    def _probabilities(self, notes: Sequence[NotePairs]) -> Tensor:
        """[all notes' candidates, 1 + relation types]"""
        pairs = self.examples(notes)
        probabilities = torch.zeros(len(pairs), 1 + len(self.schema.relation_types))
        by_length = sorted(range(len(pairs)), key=lambda row: pairs[row].length)
        for rows in batches_within(by_length, TOKENS_AT_ONCE, lambda row: pairs[row].length):
            batch = self.on_device(self.collate([pairs[row] for row in rows]))
            del batch["gold"]
            probabilities[rows] = self.logits(**batch).softmax(1).cpu()
        return probabilities

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        if self.config.calibration is not None:
            return super()._annotate(documents)
        notes = self.pairs_in(documents)
        probabilities = self._probabilities(notes).numpy()
        chosen = probabilities.argmax(1)[:, None] == np.arange(1, probabilities.shape[1])
        candidates = [note.candidates for note in notes]
        return with_relations(documents, self.schema, candidates, probabilities[:, 1:], chosen)


AutoModel.register(PairConfig, PairModel, exist_ok=True)
