"""How long a pair of each relation type may be."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from data_builders.corpus import Corpus
from data_builders.tokenization import tokenized_notes, tokenizer_digest
from medrel.errors import MedrelError
from medrel.inference.candidates import PAIR_OVERHEAD, relation_lengths

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

LONGEST = 512
COVERAGE = 0.99
_SHORTEST = PAIR_OVERHEAD + 2


def choose_max_lengths(
    corpus: Corpus,
    tokenizer: PreTrainedTokenizerBase,
    max_seq_length: int | None,
    longest: int = LONGEST,
) -> dict[str, int]:
    """The longest pair, in tokens, for each relation type.

    It is `max_seq_length`, or the one that a built dataset was given. Otherwise it is the paper's
    for MADE and n2c2, or covers 99% of the type's training relations, and is at most `longest`.
    """
    stored = corpus.stored
    if max_seq_length is None and stored:
        max_seq_length = stored.max_seq_length
    if max_seq_length is not None:
        if max_seq_length < _SHORTEST:
            raise MedrelError(
                f"--max_seq_length {max_seq_length} leaves no room for a pair, which takes at "
                f"least {_SHORTEST} tokens with its tags"
            )
        return dict.fromkeys(corpus.schema.relation_names, max_seq_length)
    # Stored lengths were cut at LONGEST, so they cannot answer for a model that reads further.
    if stored and longest <= LONGEST and stored.tokenizer_digest == tokenizer_digest(tokenizer):
        max_lengths = stored.max_lengths
    else:
        max_lengths = corpus.published_lengths or _covering_lengths(corpus, tokenizer)
    return {name: min(max_lengths[name], longest) for name in corpus.schema.relation_names}


def _covering_lengths(corpus: Corpus, tokenizer: PreTrainedTokenizerBase) -> dict[str, int]:
    lengths: dict[str, list[int]] = defaultdict(list)
    for note in tokenized_notes(corpus, tokenizer):
        for relation, length in zip(note.document.relations, relation_lengths(note), strict=True):
            lengths[relation.type].append(length)
    max_lengths = {
        name: int(np.quantile(found, COVERAGE, method="inverted_cdf"))
        for name, found in lengths.items()
    }
    # A rare type may have gone to validation entirely.
    widest = max(max_lengths.values(), default=LONGEST)
    return {name: max_lengths.get(name, widest) for name in corpus.schema.relation_names}
