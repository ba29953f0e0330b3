"""Models built on a pretrained encoder and its tokenizer."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn
from transformers import (
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedTokenizerBase,
)

from medrel.document import Document
from medrel.models.base import NoteModel
from medrel.models.configs import EncoderConfig
from medrel.models.encoder import TextEncoder
from medrel.models.labels import LabelAxes, carried_weights
from medrel.models.onnx.runtime import GRAPH_FILE, OnnxTransformer
from medrel.models.pretrained import Pretrained
from medrel.schema import Schema

_NEW_LAYER_RATE = 1e-3
_TRAINED_HEAD_FACTOR = 5
_RATE_DECAY_PER_LAYER = 0.85
_NOTES_TO_RECALIBRATE = 25
"""With fewer validation notes, a model that is trained further keeps what was fitted before."""


class EncoderModel(NoteModel):
    """A pretrained encoder with feature embeddings, and a head that subclasses make."""

    config_class: type[EncoderConfig]
    supports_gradient_checkpointing = True
    tokenizer: PreTrainedTokenizerBase
    fine_tunes_gently = True
    """Token embeddings stay fixed, lower layers learn more slowly, and new layers fast."""

    def __init__(self, config: EncoderConfig, transformer: Any = None):
        super().__init__(config)
        if transformer is None:
            stored = AutoConfig.for_model(**self.config.transformer)
            if self.is_exported:
                transformer = OnnxTransformer(stored)
            else:
                transformer = AutoModel.from_config(stored, dtype=torch.float32)
        if hasattr(transformer, "pooler"):
            transformer.pooler = None
        self.hidden_size: int = transformer.config.hidden_size
        self.encoder = TextEncoder(transformer, self.feature_count, self.config.special_ids)
        self.head = self.make_head()
        self.post_init()

    @property
    def is_exported(self) -> bool:
        return bool(self.config.runtime != "torch")

    @property
    def has_lineage(self) -> bool:
        """Whether it started from a trained model."""
        return bool((self.config.provenance or {}).get("lineage"))

    @property
    def feature_count(self) -> int:
        """How many features a token can have, each with its own embedding."""
        raise NotImplementedError

    def make_head(self) -> nn.Module:
        """The new layers, which read the encoder's [tokens, hidden] vectors."""
        raise NotImplementedError

    def label_axes(self) -> LabelAxes:
        """The weights that have an entry for each of the schema's labels."""
        raise NotImplementedError

    @classmethod
    def from_encoder(cls, pretrained: Pretrained, **settings: Any) -> Self:
        """An untrained model on a pretrained encoder."""
        stored = pretrained.transformer.config.to_dict()
        stored.pop("_name_or_path", None)
        config = cls.config_class(
            transformer=stored,
            longest_sequence=pretrained.longest_sequence,
            special_ids=pretrained.special_ids,
            **settings,
        )
        model = cls(config, pretrained.transformer)
        model.tokenizer = pretrained.tokenizer
        model._prepare_embeddings()
        return model

    def extended(self, labels: Schema, provenance: dict[str, Any]) -> Self:
        """A copy to train further, with those of `labels` that it lacks after its own.

        It keeps every weight and setting, and its new labels start too unlikely to be given.
        """
        config: Any = deepcopy(self.config)
        config.schema, config.provenance = self.schema.extended(labels).to_dict(), provenance
        model = type(self)(config, deepcopy(self.encoder.transformer))
        model.tokenizer = self.tokenizer
        model._prepare_embeddings()
        own, new = (self.state_dict(), self.label_axes()), (model.state_dict(), model.label_axes())
        model.load_state_dict(carried_weights(*own, *new))
        return model

    def _prepare_embeddings(self) -> None:
        """Give the feature embeddings their first values, and fix the tokens' if they stay."""
        nn.init.normal_(self.encoder.marks.weight, std=self.embeddings.weight.std().item() / 2)
        # Trained vectors for rare tokens overfit, and show which tokens the notes held.
        self.embeddings.requires_grad_(not self.fine_tunes_gently)

    @property
    def embeddings(self) -> nn.Embedding:
        """The encoder's token embeddings."""
        table: nn.Embedding = self.encoder.transformer.get_input_embeddings()
        return table

    def finish_training(self, validation: Sequence[Document]) -> None:
        if not self.keeps_calibration(validation):
            super().finish_training(validation)

    def keeps_calibration(self, validation: Sequence[Document]) -> bool:
        """Whether it has an earlier model's calibration, and too few notes to improve on it."""
        is_calibrated = getattr(self.config, "calibration", None) is not None
        return self.has_lineage and is_calibrated and len(validation) < _NOTES_TO_RECALIBRATE

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        folder = pretrained_model_name_or_path
        loaded = super().from_pretrained(folder, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.tokenizer = AutoTokenizer.from_pretrained(folder)
        if model.is_exported:
            model.encoder.transformer.open(Path(folder) / GRAPH_FILE)
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        self.tokenizer.save_pretrained(save_directory)
        if self.is_exported:
            shutil.copyfile(self.encoder.transformer.graph, Path(save_directory) / GRAPH_FILE)

    @property
    def longest_window(self) -> int:
        return int(self.config.longest_sequence) - 2

    @cached_property
    def window(self) -> int:
        return min(int(self.config.window), self.longest_window)

    def learning_rate_of(self, parameter_name: str, learning_rate: float) -> float:
        if not self.fine_tunes_gently:
            return learning_rate
        if not parameter_name.startswith("encoder.transformer."):
            fastest = _TRAINED_HEAD_FACTOR * learning_rate if self.has_lineage else _NEW_LAYER_RATE
            return max(learning_rate, min(fastest, _NEW_LAYER_RATE))
        layers = self.encoder.transformer.config.num_hidden_layers
        numbers = (int(part) + 1 for part in parameter_name.split(".") if part.isdigit())
        depth = next(numbers, 0 if "embed" in parameter_name else layers)
        return float(learning_rate * _RATE_DECAY_PER_LAYER ** (6 * (1 - depth / layers)))
