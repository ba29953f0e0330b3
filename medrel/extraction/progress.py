"""What a run tells its user on standard error: progress, bad notes and totals."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from medrel.extraction.journal import Journal
from medrel.inputs.notes import BadNote, Item, Source, printable

LOG_SECONDS = 60
"""A log file gets a line this often, in place of the bar."""


class Tally:
    """Counts results as they pass, and reports the bad ones."""

    def __init__(self) -> None:
        self.done = self.empty = self.reported = self.resumed = 0
        self._show: Callable[[bool], None] = self._log
        self._logged = time.monotonic()

    @property
    def total(self) -> int:
        return self.done + self.reported

    @contextmanager
    def with_bar(self, source: Source) -> Iterator[None]:
        """Show a progress bar meanwhile, if standard error is a terminal."""
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

        bar = Progress(
            *("Notes", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
            console=Console(stderr=True, markup=False, highlight=False, emoji=False),
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
        )
        task = bar.add_task("", total=source.count())

        def advance(resumed: bool) -> None:
            if resumed:  # Set directly, so that skipped notes do not count towards the speed.
                bar.tasks[0].completed = self.total
            else:
                bar.advance(task)

        self._show = advance
        with bar:
            yield

    def counting(self, results: Iterable[Item], journal: Journal | None = None) -> Iterator[Item]:
        """Pass `results` on. `journal` knows how many came from an unfinished run."""
        for result in results:
            resumed = journal is not None and journal.reused > self.resumed
            self.resumed += resumed
            if isinstance(result, BadNote):
                self.reported += 1
                say(f"error: {result.message}")
            else:
                self.done += 1
                self.empty += not result.text.strip()
            self._show(resumed)
            yield result

    def summary(self) -> str:
        resumed = f" ({self.resumed:,} from the unfinished run)" if self.resumed else ""
        empty = f" ({self.empty:,} empty)" if self.empty else ""
        notes = "1 note" if self.total == 1 else f"{self.total:,} notes"
        return f"{notes} in{resumed}, {self.done:,} out{empty}, {self.reported:,} reported"

    def _log(self, _: bool) -> None:
        if time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            say(f"{self.total:,} notes so far")


def say(message: str) -> None:
    """Print a line on standard error. An id in it cannot steer the terminal."""
    print(printable(message), file=sys.stderr)
