"""A note as tokens, cut so that no token straddles the edge of a mention."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document, check_note_size

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

_SYMBOL = r"[^\w\s\x00-\x7f\u0300-\u036f]"
# Tokenizers glue digits and emoji to words, yet a mention may end there.
_CUTS = re.compile(rf"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)|(?<={_SYMBOL})|(?<=\S)(?={_SYMBOL})")


@dataclass(frozen=True)
class Tokens:
    """A text's token ids, and where each token lies in it."""

    ids: Indices
    offsets: Indices
    """[tokens, 2]: the characters that each token covers."""
    part_starts: Indices
    """The last cut at or before each token."""


@dataclass(frozen=True)
class TokenizedNote:
    """A note's token ids, and where its mentions lie among them."""

    document: Document
    ids: Indices
    offsets: Indices
    """The character at which each token starts."""
    starts: Indices
    """For each of the document's entities, its first token."""
    ends: Indices
    """For each of the document's entities, the token after its last."""


def plain_text_backend(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    """The tokenizer's engine, set to cut nothing off and to read `[SEP]` in a note as text."""
    return as_plain_text(tokenizer.backend_tokenizer)


def as_plain_text(backend: Tokenizer) -> Tokenizer:
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = True
    return backend


def tokenize_notes(
    documents: Sequence[Document], tokenizer: PreTrainedTokenizerBase
) -> list[TokenizedNote]:
    backend = plain_text_backend(tokenizer)
    return [_tokenize(document, backend) for document in documents]


def _tokenize(document: Document, backend: Tokenizer) -> TokenizedNote:
    check_note_size(document)
    text = document.text
    # Byte-level vocabularies attach a space to the word after it.
    starts = [e.start - (text[e.start - 1 : e.start] == " ") for e in document.entities]
    ends = [entity.end for entity in document.entities]
    tokens = split_into_tokens(text, [*starts, *ends], backend)
    firsts, lasts = (np.searchsorted(tokens.part_starts, places) for places in (starts, ends))
    return TokenizedNote(document, tokens.ids, tokens.offsets[:, 0].copy(), firsts, lasts)


def split_into_tokens(text: str, cuts: Iterable[int], backend: Tokenizer) -> Tokens:
    """Tokenize the parts of `text` between `cuts` apart, so that no token crosses a cut."""
    edges = sorted({0, len(text), *cuts})
    parts = backend.encode_batch([text[a:b] for a, b in pairwise(edges)], add_special_tokens=False)
    part_starts = np.repeat(np.array(edges[:-1], dtype=np.int64), [len(part) for part in parts])
    ids = np.fromiter(chain.from_iterable(part.ids for part in parts), dtype=np.int64)
    offsets = np.array([span for part in parts for span in part.offsets], dtype=np.int64)
    return Tokens(ids, offsets.reshape(-1, 2) + part_starts[:, None], part_starts)


def split_at_digits(text: str, backend: Tokenizer) -> Tokens:
    """Tokenize `text` so that a token ends wherever a mention may, as in `40mg`."""
    return split_into_tokens(text, (match.start() for match in _CUTS.finditer(text)), backend)
