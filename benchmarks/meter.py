"""Timing a call in this process, and a command in its own."""

import csv
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple, TypeVar

from medrel.errors import MedrelError

Result = TypeVar("Result")

# A child inherits the peak memory of its parent, so a small process stands in between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def timed(work: Callable[[], Result], once_above: float = 10) -> tuple[Result, float]:
    """The median of three repeats, or one run if that takes over `once_above` seconds."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds[:1]) < once_above:
        started = perf_counter()
        result = work()
        seconds.append(perf_counter() - started)
    return result, median(seconds)


class Usage(NamedTuple):
    """What a process took, start-up included."""

    seconds: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def measure(
    arguments: Sequence[str],
    folder: Path,
    environment: Mapping[str, str] | None = None,
    python: Path | None = None,
) -> Usage:
    """Run Python, by default this one, with `arguments` in `folder`."""
    root = str(Path(__file__).resolve().parents[1])
    done = subprocess.run(
        [sys.executable, "-c", _METER, python or sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": root, **(environment or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise MedrelError(f"{' '.join(arguments)} failed: {done.stderr}")
    used = Usage(*map(float, done.stdout.split()))
    print(f"{used}: {' '.join(arguments)}", file=sys.stderr, flush=True)
    return used


def write_export(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    """Write the CSV of notes that a timed command reads."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def usage(module_and_flags: str, folder: Path) -> str:
    """The seconds and peak memory of `python -m ...`, as a table's cell."""
    return str(measure(["-m", *module_and_flags.split()], folder))
