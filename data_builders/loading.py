"""What the run scripts call: a corpus by name, and its pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from datasets import Dataset, DatasetDict

from data_builders import storage
from data_builders.base import CorpusBuilder
from data_builders.bioc import BiocBuilder
from data_builders.brat import BratBuilder
from data_builders.corpus import Corpus, check_seed
from data_builders.jsonl import JsonlBuilder
from data_builders.made import MadeBuilder
from data_builders.n2c2 import N2c2Builder
from data_builders.pairs import PAIR_FEATURES, PairSplits, check_splits
from data_builders.tokenization import tokenizer_digest
from medrel import hub
from medrel.errors import MedrelError
from medrel.files import scratch_folder
from medrel.inference.candidates import MaxLengths

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

BUILDERS: dict[str, type[CorpusBuilder]] = {
    builder.NAME: builder
    for builder in (MadeBuilder, N2c2Builder, BratBuilder, BiocBuilder, JsonlBuilder)
}


def load_corpus(
    dataset: str, data_dir: str | Path | None, seed: int | None, hub_dir: str | Path | None = None
) -> Corpus:
    """Read a builder's files or its sample, or open a built or pushed dataset."""
    if dataset in BUILDERS:
        return BUILDERS[dataset].read_corpus(data_dir, seed)
    folder = hub.resolve(dataset, "datasets", hub_dir)
    if folder is None:
        raise MedrelError(
            f"--dataset {dataset} is not one of {', '.join(BUILDERS)}, a folder, or a dataset in "
            f"the hub {hub.hub_folder(hub_dir)}"
        )
    if data_dir is not None:
        raise MedrelError(f"--data_dir does not go with {dataset}: a built dataset holds its notes")
    corpus = storage.read_dataset(folder, BUILDERS)
    return corpus if seed is None else replace(corpus, seed=check_seed(seed))


def load_pairs(
    corpus: Corpus,
    tokenizer: PreTrainedTokenizerBase,
    max_lengths: MaxLengths,
    seed: int | None,
    splits: Sequence[str],
) -> DatasetDict:
    """The splits asked for, in memory. One without pairs is there, and empty.

    A built dataset's pairs are read if they have these settings, and rebuilt otherwise.
    """
    check_splits(splits)
    seed = corpus.seed if seed is None else check_seed(seed)
    stored = corpus.stored
    if (
        stored
        and (stored.seed, stored.max_lengths) == (seed, max_lengths)
        and stored.tokenizer_digest == tokenizer_digest(tokenizer)
    ):
        found = {
            s: Dataset(storage.read_table(stored.files[s]), fingerprint=stored.files[s][0].stem)
            for s in {*splits} & {*stored.files}
        }
    else:
        pairs = PairSplits(corpus, tokenizer, max_lengths, seed)
        with scratch_folder() as cache:
            builder = BUILDERS[corpus.name](pairs=pairs, splits=splits, cache_dir=cache)
            builder.download_and_prepare()
            found = {s: builder.as_dataset(s, in_memory=True) for s in builder.info.splits}
    empty = Dataset(PAIR_FEATURES.arrow_schema.empty_table())
    return DatasetDict({split: found.get(split, empty) for split in splits})
