"""What the `datasets` builders share."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import datasets
import pyarrow as pa

from data_builders.challenge import Shipment, read_shipment
from data_builders.corpus import DEFAULT_SEED, Corpus, Notes, check_seed
from data_builders.labels import corpus_schema, warn_of_unknown_relations
from data_builders.max_lengths import choose_max_lengths
from data_builders.notes import NOTE_FEATURES, note_tables
from data_builders.own_corpus import read_own_corpus
from data_builders.pairs import PAIR_FEATURES, PAIR_SPLITS, PairSplits, pair_tables
from data_builders.sample import load_sample
from data_builders.splitting import split_notes, warn_of_leaks
from data_builders.tokenization import DEFAULT_TOKENIZER, load_tokenizer
from medrel.errors import MedrelError
from medrel.files import scratch_folder
from medrel.formats import Origin
from medrel.schema import Schema


class CorpusBuilder(datasets.ArrowBasedBuilder):
    """Builds a corpus's `pairs` or `notes`.

    Every builder works in a new private folder, inside `cache_dir` if one is given, which goes
    when the process ends. So no cache is ever stale, and none keeps note text.
    """

    BUILDER_CONFIGS: ClassVar = [
        datasets.BuilderConfig("pairs", description="Tagged spans, with the negatives sampled"),
        datasets.BuilderConfig("notes", description="Notes with their gold annotations"),
    ]
    DEFAULT_CONFIG_NAME = "pairs"

    NAME: ClassVar[str]
    FORMAT: ClassVar[str]
    VALIDATION_SHARE: ClassVar[float] = 0.1
    SCHEMA: ClassVar[Schema | None] = None
    """None infers it from the training part."""
    SHIPMENT: ClassVar[Shipment | None] = None
    """None for a corpus of the user's own."""
    MAX_LENGTHS: ClassVar[dict[str, int] | None] = None
    OFFICIAL_RULES: ClassVar[str | None] = None
    SAMPLE_NOTICE: ClassVar[str | None] = None
    """None means that the bundled sample does not stand in for this corpus."""

    def __init__(
        self,
        config_name: str | None = None,
        *,
        data_dir: str | Path | None = None,
        tokenizer_name: str = DEFAULT_TOKENIZER,
        max_seq_length: int | None = None,
        seed: int | None = None,
        splits: Sequence[str] = PAIR_SPLITS,
        pairs: PairSplits | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        """Read a corpus, as the options say.

        `pairs` gives a corpus that is already read, in place of the first four options.
        """
        self._corpus = pairs.corpus if pairs else self.read_corpus(data_dir, seed)
        self._pairs = pairs
        if pairs is None and config_name != "notes":
            tokenizer = load_tokenizer(tokenizer_name)
            max_lengths = choose_max_lengths(self._corpus, tokenizer, max_seq_length)
            self._pairs = PairSplits(self._corpus, tokenizer, max_lengths, self._corpus.seed)
        self._pair_splits = splits
        until_exit = ExitStack()
        atexit.register(until_exit.close)
        private = until_exit.enter_context(scratch_folder(cache_dir or None))
        super().__init__(cache_dir=str(private), config_name=config_name)

    def download_and_prepare(
        self, output_dir: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        # `datasets` would serve old rows from an existing folder, and make a new one public.
        if output_dir is not None:
            raise MedrelError("to keep a dataset, use python -m data_builders --output_dir DIR")
        super().download_and_prepare(None, *args, **kwargs)

    @classmethod
    def read_corpus(cls, data_dir: str | Path | None, seed: int | None = None) -> Corpus:
        """Read the files in `data_dir`, or the sample, and split off validation notes."""
        seed = DEFAULT_SEED if seed is None else check_seed(seed)
        origin = Origin()
        if data_dir is None:
            if cls.SAMPLE_NOTICE is None:
                raise MedrelError(f"--dataset {cls.NAME} needs --data_dir, the annotated files")
            parts = load_sample(cls.NAME)
        elif not data_dir or not (source := Path(data_dir).expanduser()).exists():
            raise MedrelError(f"--data_dir '{data_dir}' does not exist")
        elif cls.SHIPMENT:
            parts = read_shipment(source, cls.SHIPMENT)
        else:
            parts, origin = read_own_corpus(source, cls.FORMAT)
        warn_of_leaks(parts, origin.person_column)
        schema = cls.SCHEMA or corpus_schema(parts["train"], origin.schema)
        warn_of_unknown_relations(parts, schema)
        notes = split_notes(parts, cls.VALIDATION_SHARE, seed, origin.person_column)
        return cls.corpus_of(notes, schema, seed, is_sample=data_dir is None)

    @classmethod
    def corpus_of(cls, notes: Notes, schema: Schema, seed: int, is_sample: bool) -> Corpus:
        notice = cls.SAMPLE_NOTICE if is_sample else None
        return Corpus(
            cls.NAME, cls.FORMAT, schema, notes, seed, notice, cls.OFFICIAL_RULES, cls.MAX_LENGTHS
        )

    def _info(self) -> datasets.DatasetInfo:
        features = PAIR_FEATURES if self.config.name == "pairs" else NOTE_FEATURES
        return datasets.DatasetInfo(description=self.config.description, features=features)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        corpus = self._corpus
        if self._pairs is None or self.config.name == "notes":
            tables = {split: partial(note_tables, notes) for split, notes in corpus.notes.items()}
        else:
            # `datasets` cannot load an empty split, so those are left out.
            tables = {
                split: partial(pair_tables, notes, corpus.schema.relation_names)
                for split in self._pair_splits
                if any(notes := self._pairs[split])
            }
        return [datasets.SplitGenerator(split, {"tables": make}) for split, make in tables.items()]

    def _generate_tables(
        self, tables: Callable[[], Iterator[pa.Table]]
    ) -> Iterator[tuple[int, pa.Table]]:
        yield from enumerate(tables())


def sample_notice(corpus: str, source: str) -> str:
    return (
        f"This is the bundled sample of invented, model-labelled notes, not {corpus}. Its scores "
        f"say nothing about {corpus} or about real notes. The real corpus needs a data use "
        f"agreement with {source}; pass its folder as --data_dir."
    )
