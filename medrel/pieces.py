"""A note as word pieces, cut so that no piece straddles the edge of a mention."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document
from medrel.limits import check_note_size

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class TokenizedNote:
    document: Document
    ids: Indices
    offsets: Indices
    """The character at which each piece starts."""
    starts: Indices
    """For each of the document's entities, its first piece."""
    ends: Indices
    """For each of the document's entities, the piece after its last."""


def plain_text_backend(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    """The tokenizer's engine, set to cut nothing off and to read `[SEP]` in a note as text."""
    backend: Tokenizer = tokenizer.backend_tokenizer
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
    cuts = sorted({0, len(text), *starts, *ends})
    parts = backend.encode_batch([text[a:b] for a, b in pairwise(cuts)], add_special_tokens=False)
    sizes = np.array([len(part) for part in parts], dtype=np.int64)
    first_piece = np.concatenate([[0], np.cumsum(sizes)])
    offsets = np.array([start for part in parts for start, _ in part.offsets], dtype=np.int64)
    return TokenizedNote(
        document,
        ids=np.fromiter(chain.from_iterable(part.ids for part in parts), dtype=np.int64),
        offsets=offsets + np.repeat(np.array(cuts[:-1], dtype=np.int64), sizes),
        starts=first_piece[np.searchsorted(cuts, starts)],
        ends=first_piece[np.searchsorted(cuts, ends)],
    )
