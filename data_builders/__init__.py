"""Turn a corpus into Arrow datasets of notes and of tagged pairs."""

from data_builders.corpus import Corpus
from data_builders.loading import BUILDERS, load_corpus, load_pairs
from data_builders.max_lengths import choose_max_lengths
from data_builders.tokenization import tokenized_notes

__all__ = [
    "BUILDERS",
    "Corpus",
    "choose_max_lengths",
    "load_corpus",
    "load_pairs",
    "tokenized_notes",
]
