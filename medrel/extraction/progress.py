"""What a run tells its user on standard error: progress, bad notes and totals."""

import time
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from medrel.extraction.journal import Journal
from medrel.inputs.notes import BadNote, Item, Source, printable

LOG_SECONDS = 60
"""A log file gets a line this often, in place of the bar."""


class Tally:
    """Counts results as they pass. In a `with` block, a terminal shows its bar.

    Args:
        source: Gives the bar its total.
        bar: False where the results themselves are printed.
    """

    def __init__(self, source: Source, bar: bool = True) -> None:
        self.done = self.empty = self.reported = self.resumed = 0
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        shown = bar and self._console.is_terminal
        self._bar = Progress(
            *("Notes", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
            console=self._console,
            transient=True,
            disable=not shown,
            refresh_per_second=2,
            speed_estimate_period=600,
        )
        self._task = self._bar.add_task("", total=source.count() if shown else None)
        self._logged = time.monotonic()

    def __enter__(self) -> "Tally":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def counting(self, results: Iterable[Item], journal: Journal | None = None) -> Iterator[Item]:
        """Pass `results` on. `journal` knows how many came from an unfinished run."""
        for result in results:
            self._add(result, resumed=journal is not None and journal.reused > self.resumed)
            yield result

    def _add(self, result: Item, resumed: bool) -> None:
        self.resumed += resumed
        if isinstance(result, BadNote):
            self.reported += 1
            self.say(f"error: {result.message}")
        else:
            self.done += 1
            self.empty += not result.text.strip()
        seen = self.done + self.reported
        if self._bar.disable:
            if time.monotonic() - self._logged > LOG_SECONDS:
                self._logged = time.monotonic()
                self.say(f"{seen:,} notes so far")
        elif resumed:  # Set directly, so that skipped notes do not count towards the speed.
            self._bar.tasks[0].completed = seen
        else:
            self._bar.advance(self._task)

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def summary(self) -> str:
        resumed = f" ({self.resumed:,} from the unfinished run)" if self.resumed else ""
        empty = f" ({self.empty:,} empty)" if self.empty else ""
        total = self.done + self.reported
        notes = "1 note" if total == 1 else f"{total:,} notes"
        return f"{notes} in{resumed}, {self.done:,} out{empty}, {self.reported:,} reported"
