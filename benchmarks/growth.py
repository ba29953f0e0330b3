"""A table with a column for each size of generated corpus."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.synthetic import generate_corpus
from medrel.display import markdown_table
from medrel.formats import write_documents

SMALL, MADE_SIZE = 11, 1_100
SIZES = (SMALL, MADE_SIZE, 10 * MADE_SIZE)
Column = Mapping[str, str]


def growth_table(title: str, sizes: Sequence[int], measure: Callable[[Path, int], Column]) -> str:
    """`measure` gets a folder that holds the notes as `made/train` and as `notes.jsonl`."""
    columns = []
    for size in sizes:
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for name, format in (("made/train", "made"), ("notes.jsonl", "jsonl")):
                write_documents(generate_corpus(size, seed=size), folder / name, format)
            columns.append(measure(folder, size))
    rows = ([name, *(column.get(name, "") for column in columns)] for name in columns[0])
    return markdown_table([title, *(f"{size:,} notes" for size in sizes)], rows)
