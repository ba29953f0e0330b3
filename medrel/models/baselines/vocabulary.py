"""Vocabularies learnt from patient notes, in a form that a saved model can safely hold."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np
import torch
from torch import Tensor, nn

from medrel.text.tokens import Indices

MIN_NOTES = 3
"""A word in fewer notes, such as a name, is left out however often those notes repeat it."""


class Vocabulary(nn.Module):
    """Numbers known words from 1, and every other word 0. It keeps digests, not spellings."""

    digests: Tensor

    def __init__(self, size: int):
        super().__init__()
        self.register_buffer("digests", torch.zeros(size, dtype=torch.int64))

    def __len__(self) -> int:
        return len(self.digests)

    def learn(self, words: Iterable[str]) -> None:
        self.digests.copy_(torch.from_numpy(np.sort(_digests(words))))

    def numbers(self, words: Iterable[str]) -> Indices:
        known, asked = self.digests.cpu().numpy(), _digests(words)
        if not len(known):
            return np.zeros_like(asked)
        places = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return np.where(known[places] == asked, places + 1, 0)


def common_words(notes: Iterable[Iterable[str]], min_count: float = 1) -> list[str]:
    """The words that occur `min_count` times in all, and in `MIN_NOTES` different notes."""
    counts: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for words in notes:
        in_note = Counter(words)
        counts.update(in_note)
        spread.update(in_note.keys())
    return sorted(w for w, count in counts.items() if count >= min_count and spread[w] >= MIN_NOTES)


def _digests(words: Iterable[str]) -> Indices:
    return np.fromiter(map(_digest, words), dtype=np.int64)


@lru_cache(maxsize=1 << 17)
def _digest(word: str) -> int:
    digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
