"""Seconds for each call of the Python API that runs no model, as the input grows."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import sampling
from benchmarks.growth import SIZES, Column, growth_table
from benchmarks.meter import Result, timed
from benchmarks.runs import Runs
from data_builders.made import MadeBuilder
from data_builders.tokenization import load_tokenizer
from medrel import hub
from medrel.formats import read_documents, write_documents
from medrel.schema import MADE
from medrel.scoring import score_documents
from medrel.scoring.metric_inputs import to_metric_row
from medrel.scoring.significance import compare
from medrel.text.tokens import tokenize_notes
from medrel.training.starting_point import SMALL_ENCODER
from metrics import load_metric


def python_api(runs: Runs) -> Iterator[str]:
    yield growth_table("Call, in seconds", SIZES, _column)


def _column(folder: Path, size: int) -> Column:
    column: dict[str, str] = {}

    def measure(name: str, work: Callable[[], Result]) -> Result:
        result, seconds = timed(work, once_above=1)
        column[name] = f"{seconds:.3f}" if seconds < 1 else f"{seconds:.1f}"
        return result

    tokenizer, metric = load_tokenizer(SMALL_ENCODER), load_metric("relation_f1")
    source, new_paths = folder / "notes.jsonl", (folder / str(number) for number in count())
    notes = measure("read_documents, JSONL", lambda: list(read_documents(source)))
    measure("write_documents, JSONL", lambda: write_documents(notes, next(new_paths), "jsonl"))
    pairs = measure(
        "Tokenizing, and label_pairs",
        lambda: [
            sampling.label_pairs(note, MADE, MadeBuilder.REACH)
            for note in tokenize_notes(notes, tokenizer)
        ],
    )
    measure("sample_all", lambda: sampling.sample_all(pairs))
    measure("sample_random", lambda: sampling.sample_random(pairs, seed=1))
    measure("sample_edge", lambda: sampling.sample_edge(pairs, seed=1))
    measure(
        "MadeBuilder, files to pairs",
        lambda: MadeBuilder(
            data_dir=folder / "made", tokenizer_name=SMALL_ENCODER, cache_dir=folder
        ).download_and_prepare(),
    )
    measure("score_documents", lambda: score_documents(notes, notes))
    rows = [to_metric_row(note) for note in notes]
    measure("The relation_f1 module", lambda: metric.compute(predictions=rows, references=rows))
    measure("compare", lambda: compare(notes, notes, notes))
    measure("Each note's page, for Jupyter", lambda: sum(len(n._repr_html_()) for n in notes))
    files = {source.name: source}
    measure("hub.push of the notes", lambda: hub.push(files, "datasets", "notes", folder / "hub"))
    return column
