"""Models built on a pretrained encoder and its tokenizer."""

import shutil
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

from medrel.models.base import NoteModel
from medrel.models.configs import EncoderConfig
from medrel.models.encoder import TextEncoder
from medrel.models.onnx.runtime import GRAPH_FILE, OnnxTransformer
from medrel.models.pretrained import Pretrained

_NEW_LAYER_RATE = 1e-3
_RATE_DECAY_PER_LAYER = 0.85


class EncoderModel(NoteModel):
    config_class: type[EncoderConfig]
    supports_gradient_checkpointing = True
    tokenizer: PreTrainedTokenizerBase
    fine_tunes_gently = True
    """token vectors stay fixed, lower layers learn more slowly, and new layers fast."""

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
        self.encoder = TextEncoder(transformer, self.mark_count, self.config.special_ids)
        self.head = self.make_head()
        self.post_init()

    @property
    def is_exported(self) -> bool:
        return bool(self.config.runtime != "torch")

    @property
    def mark_count(self) -> int:
        raise NotImplementedError

    def make_head(self) -> nn.Module:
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
        word_pieces = model.encoder.transformer.get_input_embeddings()
        nn.init.normal_(model.encoder.marks.weight, std=word_pieces.weight.std().item() / 2)
        # Trained vectors for rare tokens overfit, and show which tokens the notes held.
        word_pieces.requires_grad_(not cls.fine_tunes_gently)
        return model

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
            return max(learning_rate, _NEW_LAYER_RATE)
        layers = self.encoder.transformer.config.num_hidden_layers
        numbers = (int(part) + 1 for part in parameter_name.split(".") if part.isdigit())
        depth = next(numbers, 0 if "embed" in parameter_name else layers)
        return float(learning_rate * _RATE_DECAY_PER_LAYER ** (6 * (1 - depth / layers)))
