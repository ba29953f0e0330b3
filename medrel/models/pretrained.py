"""Fetching and checking the encoder that a new model starts from."""

import os
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from medrel.errors import MedrelError, failing_as

_CASED_SHARE = 0.02
"""An uncased vocabulary has capitals only in a few special tokens."""


@dataclass(frozen=True)
class Pretrained:
    """An encoder and its tokenizer."""

    transformer: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    @property
    def special_ids(self) -> list[int]:
        ids: list[int] = self.tokenizer("")["input_ids"]
        return ids

    @property
    def longest_sequence(self) -> int:
        """The most tokens that the encoder reads at once, special tokens included."""
        table = getattr(getattr(self.transformer, "embeddings", None), "position_embeddings", None)
        # RoBERTa numbers positions from after its padding index.
        reserved = getattr(table, "padding_idx", None)
        positions: int = self.transformer.config.max_position_embeddings
        return positions if reserved is None else positions - reserved - 1

    @classmethod
    def load(cls, name_or_path: str) -> "Pretrained":
        """Read a folder, or fetch a model from the Hugging Face Hub."""
        # For weights in a .bin file, transformers would ask an online service to convert them.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
        with failing_as(f"cannot load the encoder {name_or_path}"):
            transformer, report = AutoModel.from_pretrained(
                name_or_path, dtype=torch.float32, output_loading_info=True
            )
            tokenizer = read_tokenizer(name_or_path)
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise MedrelError(f"the encoder {name_or_path} lacks weights, such as {min(missing)}")
        check_tokenizer(tokenizer, name_or_path)
        pretrained = cls(transformer, tokenizer)
        if len(pretrained.special_ids) != 2 or tokenizer.mask_token_id is None:
            raise MedrelError(
                f"{name_or_path} is not an encoder like BERT, RoBERTa or ModernBERT: its tokenizer "
                "must have a mask token, and put one special token at each end of a text"
            )
        return pretrained


def read_tokenizer(source: str | Path) -> PreTrainedTokenizerBase:
    """An encoder's tokenizer. Unless its files say otherwise, a cased vocabulary keeps capitals.

    BERT's tokenizer lower-cases by default, and Bio_ClinicalBERT, for one, does not tell it not to.
    """
    tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(source)
    if getattr(tokenizer, "do_lower_case", False):
        words = tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)
        is_cased = sum(word != word.lower() for word in words) > _CASED_SHARE * len(words)
        if is_cased and "do_lower_case" not in get_tokenizer_config(source):
            tokenizer = AutoTokenizer.from_pretrained(source, do_lower_case=False)
    return tokenizer


def check_tokenizer(tokenizer: PreTrainedTokenizerBase, source: object) -> None:
    """Refuse a tokenizer that lacks its files. It would load, and know only special tokens."""
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise MedrelError(f"{source} lacks its tokenizer files, such as tokenizer.json")
