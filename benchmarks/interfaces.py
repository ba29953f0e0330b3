"""Seconds for each of the starter's outputs, through the command, Python and Spark."""

import csv
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import SparkSession

from benchmarks.meter import measure, timed
from benchmarks.runs import Runs
from benchmarks.starter import sentences
from medrel import Extractor
from medrel.display import markdown_table
from medrel.extraction import spark

SIZES = (1, 10_000)
OUTPUTS = {
    "Medications": {"to": "csv"},
    "Patients": {"to": "csv", "per": "patient"},
    "OMOP": {"to": "omop"},
    "FHIR": {"to": "fhir"},
}


def interfaces(runs: Runs) -> Iterator[str]:
    """Only the command's times include start-up."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    builder.config("spark.sql.shuffle.partitions", os.cpu_count())
    extractor = Extractor.from_pretrained(device="cpu")
    with builder.getOrCreate() as session, TemporaryDirectory() as folder:
        sources = [_export(sentences(runs), size, Path(folder)) for size in SIZES]
        new_paths = (Path(folder, str(number)) for number in count())

        def seconds(write: Callable[..., object], source: Path, options: dict[str, str]) -> str:
            return f"{timed(lambda: write(source, next(new_paths), **options), 1)[1]:.2f}"

        writers = {
            "Command": _by_command,
            "Python": extractor.write,
            "Spark": partial(_by_spark, session),
        }
        seconds(writers["Spark"], sources[0], OUTPUTS["Medications"])  # Starts its workers.
        rows = [
            [name, *(" / ".join(seconds(w, s, options) for s in sources) for w in writers.values())]
            for name, options in OUTPUTS.items()
        ]
    yield markdown_table([f"Seconds for {SIZES[0]} / {SIZES[1]:,} notes", *writers], rows)


def _export(texts: list[str], size: int, folder: Path) -> Path:
    path = folder / f"notes-{size}.csv"
    lines = (" ".join(text.split()) for text in islice(cycle(texts), size))
    rows = ((number, number // 5, "2026-03-01", line) for number, line in enumerate(lines))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("note_id", "person_id", "note_date", "text"), *rows])
    return path


def _by_command(source: Path, dest: Path, **options: str) -> None:
    flags = [f"--{name}={value}" for name, value in options.items()]
    measure(["-m", "medrel.cli", "extract", source.name, f"--out={dest}", *flags], source.parent)


def _by_spark(session: SparkSession, source: Path, dest: Path, **options: str) -> None:
    notes = session.read.csv(str(source), header=True, escape='"').repartition(os.cpu_count())
    results = spark.extract(notes, keep_text=True).cache()
    spark.write(results, dest, **options)
    results.unpersist()
