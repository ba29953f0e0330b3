"""Timing a call in this process, and a command in its own."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import TypeVar

from medrel.errors import MedrelError

Result = TypeVar("Result")

# A child inherits the peak memory of its parent, so a small process stands in between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(work: Callable[[], Result], once_above: float = 10) -> tuple[Result, float]:
    """The median of three repeats, or one run if that takes over `once_above` seconds."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds[:1]) < once_above:
        started = perf_counter()
        result = work()
        seconds.append(perf_counter() - started)
    return result, median(seconds)


def usage(module_and_flags: str, folder: Path) -> str:
    """The seconds and peak memory of `python -m ...`, start-up included."""
    done = subprocess.run(
        [sys.executable, "-c", _METER, sys.executable, "-m", *module_and_flags.split()],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[1])},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise MedrelError(f"{module_and_flags} failed: {done.stderr}")
    seconds, kilobytes = map(float, done.stdout.split())
    cell = f"{seconds:.1f} s, {kilobytes / 1024:,.0f} MB"
    print(f"{cell}: {module_and_flags}", file=sys.stderr, flush=True)
    return cell
