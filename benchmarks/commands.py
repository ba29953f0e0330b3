"""Time and peak memory of each command that runs no model, as the input grows."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.growth import SIZES, Column, growth_table
from benchmarks.meter import usage
from benchmarks.runs import Runs
from medrel.training.starting_point import SMALL_ENCODER

_CONVERT, _SCORE = (
    "medrel.cli convert notes.jsonl",
    "medrel.cli score notes.jsonl notes.jsonl",
)
COMMANDS = {
    "Convert MADE to JSONL": "medrel.cli convert made/train --out copy.jsonl",
    "Convert JSONL to brat": f"{_CONVERT} --out brat --to brat",
    "Convert brat to BioC": "medrel.cli convert brat --out notes.xml",
    "Convert BioC to MADE": "medrel.cli convert notes.xml --out copy --to made",
    "Convert JSONL to the table": f"{_CONVERT} --out table.csv",
    "Convert JSONL to review pages": f"{_CONVERT} --out pages --to html",
    "Score": _SCORE,
    "Score by n2c2's lenient rules": f"{_SCORE} --rules n2c2-lenient",
    "Compare": "medrel.cli compare notes.jsonl notes.jsonl notes.jsonl",
    "Build a dataset, and push": (
        f"data_builders --dataset made --data_dir made --tokenizer_name {SMALL_ENCODER} "
        "--output_dir built --push_to_hub --hub_dir hub"
    ),
    "List the hub": "medrel.cli hub list --hub_dir hub",
}


def commands(runs: Runs) -> Iterator[str]:
    def column(folder: Path, size: int) -> Column:
        return {name: usage(command, folder) for name, command in COMMANDS.items()}

    yield growth_table("Command", SIZES, column)
