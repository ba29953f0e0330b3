"""A built dataset on disk: Parquet files named by their content, and a manifest of them."""

import hashlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import medrel
from data_builders.base import CorpusBuilder
from data_builders.corpus import Corpus, StoredPairs
from data_builders.notes import from_row
from data_builders.pairs import PairSplits
from data_builders.tokenization import tokenizer_digest
from medrel.errors import MedrelError
from medrel.files import check_format_version, private_folder
from medrel.schema import Schema
from medrel.text.clean import clean_note

FORMAT_VERSION = 2
"""Format 2 added attributes and `meta`, and measures pairs in the clean view of a note."""
MANIFEST = "medrel_dataset.json"
CONFIGS = ("pairs", "notes")


def write_dataset(
    builder_class: type[CorpusBuilder],
    pairs: PairSplits,
    tokenizer_name: str,
    max_seq_length: int | None,
    folder: Path,
) -> dict[str, Any]:
    """Write both configs and the manifest into a new folder, and return the manifest."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "medrel_version": medrel.__version__,
        "corpus": pairs.corpus.name,
        "is_sample": pairs.corpus.is_sample,
        "schema": pairs.corpus.schema.to_dict(),
        "tokenizer": tokenizer_name,
        "tokenizer_digest": tokenizer_digest(pairs.tokenizer),
        "max_seq_length": max_seq_length,
        "reach": dict(pairs.max_lengths),
        "seed": pairs.seed,
        "files": {
            config: _write_config(builder_class, pairs, config, folder) for config in CONFIGS
        },
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return manifest


def _write_config(
    builder_class: type[CorpusBuilder], pairs: PairSplits, config: str, folder: Path
) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        builder = builder_class(config, pairs=pairs, cache_dir=cache)
        builder.download_and_prepare(file_format="parquet")
        for split in builder.info.splits:
            for shard in sorted(Path(builder.cache_dir).glob(f"*-{split}[-.]*parquet")):
                # `load_dataset` keys its cache by file names, so new rows need a new name.
                with shard.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
                name = f"{config}/{split}-{digest}.parquet"
                shard.rename(private_folder(folder / config) / Path(name).name)
                files.setdefault(split, []).append(name)
    return files


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        check_format_version(manifest["format_version"], FORMAT_VERSION, folder)
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder / MANIFEST) from None
    return manifest


def _damaged(file: Path) -> MedrelError:
    return MedrelError(f"{file} is missing or damaged. Build the dataset again, in a new folder.")


def read_dataset(folder: Path, builders: Mapping[str, type[CorpusBuilder]]) -> Corpus:
    if not (folder / MANIFEST).is_file():
        raise MedrelError(
            f"{folder} is not a built dataset: it has no {MANIFEST}. For annotated files, use "
            f"--dataset {'|'.join(builders)} --data_dir {folder}"
        )
    manifest = read_manifest(folder)
    try:
        note_files, pair_files = (
            {split: [folder / name for name in names] for split, names in files.items()}
            for files in (manifest["files"]["notes"], manifest["files"]["pairs"])
        )
        notes = {
            split: [
                from_row(row, str(files[0]))
                for batch in read_table(files).to_batches(200)
                for row in batch.to_pylist()
            ]
            for split, files in note_files.items()
        }
        seed = manifest["seed"]
        corpus = builders[manifest["corpus"]].corpus_of(
            notes, Schema.from_dict(manifest["schema"]), seed, manifest["is_sample"]
        )
        # Format 1 measured pairs in the raw text, so they are rebuilt where a note has markup.
        is_outdated = manifest["format_version"] == 1 and any(
            clean_note(note) is not note for part in notes.values() for note in part
        )
        stored = StoredPairs(
            pair_files,
            None if is_outdated else manifest["tokenizer_digest"],
            manifest["reach"],
            manifest["max_seq_length"],
            seed,
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _damaged(folder / MANIFEST) from None
    return replace(corpus, stored=stored)


def read_table(files: Sequence[Path]) -> pa.Table:
    tables = []
    for file in files:
        try:
            tables.append(pq.ParquetFile(file).read())
        except (OSError, pa.ArrowException) as error:
            if isinstance(error, PermissionError):
                raise
            raise _damaged(file) from None
    return pa.concat_tables(tables)
