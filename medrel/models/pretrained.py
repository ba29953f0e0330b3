"""Fetching and checking the encoder that a new model starts from."""

from dataclasses import dataclass

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from medrel.errors import MedrelError, failing_as


@dataclass(frozen=True)
class Pretrained:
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
        with failing_as(f"cannot load the encoder {name_or_path}"):
            config = AutoConfig.from_pretrained(name_or_path)
            if hasattr(config, "attention_probs_dropout_prob") and not torch.cuda.is_available():
                # Attention dropout rules out the CPU's fused attention kernel.
                config.attention_probs_dropout_prob = 0.0
            transformer, report = AutoModel.from_pretrained(
                name_or_path, config=config, dtype=torch.float32, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(name_or_path)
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


def check_tokenizer(tokenizer: PreTrainedTokenizerBase, source: object) -> None:
    """Without its files a tokenizer still loads, and knows only its special tokens."""
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise MedrelError(f"{source} lacks its tokenizer files, such as tokenizer.json")
