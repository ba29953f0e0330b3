"""The tokenizer that measures a dataset's pairs, and a corpus as its tokens."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from data_builders.corpus import Corpus
from medrel import hub
from medrel.errors import failing_as
from medrel.text.clean import clean_note
from medrel.text.tokens import TokenizedNote, plain_text_backend, tokenize_notes

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

DEFAULT_TOKENIZER = "google-bert/bert-base-uncased"


def load_tokenizer(name: str, hub_dir: str | Path | None = None) -> PreTrainedTokenizerBase:
    """Load from a folder, a model in the local hub, or the Hugging Face Hub, in that order."""
    from medrel.models.pretrained import check_tokenizer, read_tokenizer

    source = hub.resolve(name, "models", hub_dir) or name
    with failing_as(f"cannot load the tokenizer {name}"):
        tokenizer = read_tokenizer(source)
    check_tokenizer(tokenizer, name)
    return tokenizer


def tokenized_notes(
    corpus: Corpus, tokenizer: PreTrainedTokenizerBase, split: str = "train"
) -> Sequence[TokenizedNote]:
    """A split's notes as models read them: clean, in order, and cut into tokens.

    Training notes lose their mismatched mentions. The corpus keeps their tokens, because the
    maximum lengths, the pairs and the training examples all need them.
    """
    notes = corpus.notes.get(split, [])
    if split != "train":
        return tokenize_notes(list(map(clean_note, notes)), tokenizer)
    digest = tokenizer_digest(tokenizer)
    if digest not in corpus.training_tokens:
        clean = [clean_note(note.for_training()) for note in notes]
        corpus.training_tokens[digest] = tokenize_notes(clean, tokenizer)
    return corpus.training_tokens[digest]


def tokenizer_digest(tokenizer: PreTrainedTokenizerBase) -> str:
    """A digest that tokenizers share if they cut text alike, whatever their names and tags."""
    parts = json.loads(plain_text_backend(tokenizer).to_str())
    words = [token["content"] for token in parts["added_tokens"] if not token["special"]]
    cutting = [parts["normalizer"], parts["pre_tokenizer"], parts["model"], words]
    return hashlib.sha256(json.dumps(cutting, sort_keys=True).encode()).hexdigest()
