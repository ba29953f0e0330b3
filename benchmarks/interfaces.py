"""Processor time and peak memory of each command, start-up included, as the input grows."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.runs import Runs
from benchmarks.synthetic import generate_corpus
from medrel.errors import MedrelError
from medrel.formats import write_documents
from medrel.markdown import markdown_table
from medrel.training.starting_point import SMALL_ENCODER

SIZES = (11, 1_100, 11_000)
_MEDREL = "-m medrel.cli"
COMMANDS = {
    "`convert`, MADE to JSONL": f"{_MEDREL} convert made/train --out notes.jsonl",
    "`convert`, JSONL to brat": f"{_MEDREL} convert notes.jsonl --out brat --to brat",
    "`convert`, JSONL to BioC": f"{_MEDREL} convert notes.jsonl --out notes.xml",
    "`convert`, JSONL to the table": f"{_MEDREL} convert notes.jsonl --out table.csv",
    "`convert`, JSONL to the review page": f"{_MEDREL} convert notes.jsonl --out pages --to html",
    "`score`": f"{_MEDREL} score notes.jsonl notes.jsonl",
    "`score --rules made`": f"{_MEDREL} score notes.jsonl notes.jsonl --rules made",
    "`compare`": f"{_MEDREL} compare notes.jsonl notes.jsonl notes.jsonl",
    "Candidates and all three samplers": "-m benchmarks.samplers notes.jsonl",
    "`python -m data_builders`, all splits, and push": (
        f"-m data_builders --dataset made --data_dir made --tokenizer_name {SMALL_ENCODER} "
        "--output_dir built --push_to_hub --hub_dir hub"
    ),
}


def measure(runs: Runs) -> Iterator[str]:
    columns = []
    for size in SIZES:
        with TemporaryDirectory() as folder:
            write_documents(generate_corpus(size, seed=size), Path(folder, "made/train"), "made")
            columns.append([_run(command, folder) for command in COMMANDS.values()])
    rows = zip(COMMANDS, *columns, strict=True)
    yield markdown_table(["Command", *(f"{size:,} notes" for size in SIZES)], rows)
    yield f"`medrel --help`: {_run(f'{_MEDREL} --help', '.')}"


def _run(command: str, folder: str) -> str:
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    # A child inherits the peak memory of its parent, so a small process stands in between.
    meter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    done = subprocess.run(
        [sys.executable, "-c", meter, sys.executable, *command.split()],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise MedrelError(f"{command} failed: {done.stderr}")
    user, system, kilobytes = map(float, done.stdout.split())
    return f"{user + system:.1f} s, {kilobytes / 1024:,.0f} MB"
