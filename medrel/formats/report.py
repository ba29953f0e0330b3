"""Counts of what reading or writing could not keep as it was."""

import logging
from collections import Counter
from collections.abc import Sequence

logger = logging.getLogger(__name__)


class Report:
    """Warnings about one source or destination. They hold files and ids, never note text."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def count(self, what: str, where: str, number: int = 1) -> None:
        """Add to a total that is reported at the end."""
        if number:
            self._counts[what] += number
            self._first.setdefault(what, where)

    def flag(self, what: str, where: str, ids: Sequence[str]) -> None:
        """Name annotations that their owner may want to correct, and count them."""
        if ids:
            logger.warning("%s: %s: %s", where, what, ", ".join(ids))
            self.count(what, where, len(ids))

    def log_totals(self) -> None:
        for what, number in self._counts.items():
            logger.warning(
                "%s: %s: %s (first: %s)", self._subject, what, f"{number:,}", self._first[what]
            )
