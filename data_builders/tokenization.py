"""The tokenizer that measures a dataset's pairs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from medrel import hub
from medrel.document import Document
from medrel.errors import failing_as
from medrel.text.tokens import TokenizedNote, plain_text_backend, tokenize_notes

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

DEFAULT_TOKENIZER = "google-bert/bert-base-uncased"


def load_tokenizer(name: str, hub_dir: str | Path | None = None) -> PreTrainedTokenizerBase:
    """From a folder, a model in the local hub, or the Hugging Face Hub, in that order."""
    from transformers import AutoTokenizer

    from medrel.models.pretrained import check_tokenizer

    source = hub.resolve(name, "models", hub_dir) or name
    with failing_as(f"cannot load the tokenizer {name}"):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(source)
    check_tokenizer(tokenizer, name)
    return tokenizer


def tokenize_each(
    documents: Iterable[Document], tokenizer: PreTrainedTokenizerBase
) -> Iterator[TokenizedNote]:
    """One note at a time, so that a corpus's tokens are never all in memory."""
    for document in documents:
        yield from tokenize_notes([document], tokenizer)


def tokenizer_digest(tokenizer: PreTrainedTokenizerBase) -> str:
    """Equal for tokenizers that cut text alike, whatever their names and special tags."""
    parts = json.loads(plain_text_backend(tokenizer).to_str())
    words = [token["content"] for token in parts["added_tokens"] if not token["special"]]
    cutting = [parts["normalizer"], parts["pre_tokenizer"], parts["model"], words]
    return hashlib.sha256(json.dumps(cutting, sort_keys=True).encode()).hexdigest()
