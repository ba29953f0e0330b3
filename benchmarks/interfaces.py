"""Seconds for each of the starter's outputs, through the command, Python and Spark."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.meter import measure, timed, write_export
from benchmarks.runs import Runs
from benchmarks.starter import sentences
from medrel import Extractor
from medrel.display import markdown_table

SIZES = (1, 10_000)
OUTPUTS = {
    "Medications": {"to": "csv"},
    "Patients": {"to": "csv", "per": "patient"},
    "OMOP": {"to": "omop"},
    "FHIR": {"to": "fhir"},
}


def interfaces(runs: Runs) -> Iterator[str]:
    """Only the command's times include start-up."""
    from pyspark.sql import SparkSession  # The other parts run without the `spark` extra.

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    builder.config("spark.sql.shuffle.partitions", os.cpu_count())
    extractor = Extractor.from_pretrained(device="cpu")
    with builder.getOrCreate() as session, TemporaryDirectory() as folder:
        texts = sentences(runs)
        sources = [_export(texts, size, Path(folder)) for size in SIZES]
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
    lines = (" ".join(text.split()) for text in islice(cycle(texts), size))
    rows = ((number, number // 5, "2026-03-01", line) for number, line in enumerate(lines))
    header = ("note_id", "person_id", "note_date", "text")
    return write_export(folder / f"notes-{size}.csv", header, rows)


def _by_command(source: Path, dest: Path, **options: str) -> None:
    flags = [f"--{name}={value}" for name, value in options.items()]
    measure(["-m", "medrel.cli", "extract", source.name, f"--out={dest}", *flags], source.parent)


def _by_spark(session: Any, source: Path, dest: Path, **options: str) -> None:
    from medrel.extraction import spark

    notes = session.read.csv(str(source), header=True, escape='"').repartition(os.cpu_count())
    results = spark.extract(notes, keep_text=True).cache()
    spark.write(results, dest, **options)
    results.unpersist()
