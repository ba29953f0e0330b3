"""A built dataset on disk: Parquet files named by their content, and a manifest of them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from data_builders.base import CorpusBuilder
from data_builders.corpus import Corpus, StoredPairs
from data_builders.notes import from_row
from medrel.errors import MedrelError
from medrel.schema import Schema

FORMAT_VERSION = 1
MANIFEST = "medrel_dataset.json"


def read_dataset(folder: Path, builders: Mapping[str, type[CorpusBuilder]]) -> Corpus:
    if not (folder / MANIFEST).is_file():
        raise MedrelError(
            f"{folder} is not a built dataset: it has no {MANIFEST}. For annotated files, use "
            f"--dataset {'|'.join(builders)} --data_dir {folder}"
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise MedrelError(f"{folder} was built by a newer release of medrel. Upgrade medrel.")
        note_files, pair_files = (
            {split: [folder / name for name in names] for split, names in files.items()}
            for files in (manifest["files"]["notes"], manifest["files"]["pairs"])
        )
        notes = {
            split: [
                from_row(row)
                for batch in read_table(files).to_batches(200)
                for row in batch.to_pylist()
            ]
            for split, files in note_files.items()
        }
        seed = manifest["seed"]
        corpus = builders[manifest["corpus"]].corpus_of(
            notes, Schema.from_dict(manifest["schema"]), seed, manifest["is_sample"]
        )
        stored = StoredPairs(
            pair_files,
            manifest["tokenizer_digest"],
            manifest["reach"],
            manifest["max_seq_length"],
            seed,
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise MedrelError(f"{folder / MANIFEST} is damaged. Build the dataset again.") from None
    return replace(corpus, stored=stored)


def read_table(files: Sequence[Path]) -> pa.Table:
    tables = []
    for file in files:
        try:
            tables.append(pq.ParquetFile(file).read())
        except (FileNotFoundError, pa.ArrowException):
            raise MedrelError(f"{file} is missing or damaged. Build the dataset again.") from None
    return pa.concat_tables(tables)
