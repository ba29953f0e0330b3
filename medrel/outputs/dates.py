"""Reading each note's patient and date from its kept columns."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.outputs.table_records import as_text

_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}\Z")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?)([-/. ])(\d\d?)\2(\d{4}|\d\d)(?![\d:])(.*)")
_DAY_FIRST = re.compile(r"(\d\d?)[-/ ]?([A-Za-z]{3,9})[-/ ]?(\d{4}|\B\d\d|\d\d(?!:))(?!\d):?(.*)")
_HL7 = re.compile(r"(\d{8})(\d{4}(?:\d\d)?(?:\.\d+)?(?:[+-]\d{4})?)")
_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_NULLS = {"", "null", "nan", "none", "na", "n/a", "<na>", "\\n"}
_YEARS = range(1900, 9000)
"""Outside these lie the values that databases use for an unknown date. MIMIC's reach 2210."""
_LONGEST = 60
_FIRST = {"dmy": "the day first", "mdy": "the month first"}


@dataclass(frozen=True)
class PatientColumns:
    """Where notes name their patient and date. Messages give a note's id, never these values."""

    person: str
    date: str
    order: str | None = None
    """How to read 03/04/2026: dmy or mdy. None until the column has settled it."""

    def person_of(self, note: Document) -> str:
        person = note.meta.get(self.person)
        if isinstance(person, float) and person.is_integer():
            person = int(person)
        return self._filled(note, person, "patient", self.person)

    def date_of(self, note: Document) -> datetime:
        """A note's date and time as written, once the order is settled."""
        assert self.order is not None
        return self._readings(note)[self.order]

    def settled_order(self, notes: Iterable[Document]) -> str:
        """Check every note's patient and date, and give the one order that reads them all."""
        proofs: dict[str, str] = {}
        doubtful = None
        for note in notes:
            self.person_of(note)
            readings = self._readings(note)
            if len(readings) == 1:
                proofs.setdefault(next(iter(readings)), note.id)
            elif readings["dmy"] != readings["mdy"]:
                doubtful = doubtful or note.id
            if len(proofs) > 1:
                raise MedrelError(
                    f"the dates in column {self.date} are ambiguous: note {proofs['dmy']} has the "
                    f"day first, and note {proofs['mdy']} the month. Write them as YYYY-MM-DD."
                )
        if self.order is None and not proofs and doubtful is not None:
            raise MedrelError(
                f"the dates in column {self.date} are ambiguous: each, such as that of note "
                f"{doubtful}, reads with the day first or the month first. Say which with "
                "--date_order dmy or --date_order mdy, or write them as YYYY-MM-DD."
            )
        return self.order or next(iter(proofs), "mdy")

    def _readings(self, note: Document) -> dict[str, datetime]:
        text = self._filled(note, note.meta.get(self.date), "date", self.date)
        found = {order: read for order in _FIRST if (read := read_date(text, order))}
        if not found:
            raise MedrelError(
                f"note {note.id}: column {self.date} does not hold a whole date, such as "
                "2026-03-01, 3/1/2026 or 1 March 2026. Correct it, or choose another column "
                "with --date_column."
            )
        if self.order is not None and self.order not in found:
            raise MedrelError(
                f"note {note.id}: its date in column {self.date} does not have "
                f"{_FIRST[self.order]}, as --date_order {self.order} says."
            )
        return found

    @staticmethod
    def _filled(note: Document, value: object, what: str, column: str) -> str:
        text = (as_text(value) or "").strip()
        if text.lower() in _NULLS:
            raise MedrelError(
                f"note {note.id} has no {what} in column {column}, and this output needs one for "
                "every note. Fill it in, or leave the note out."
            )
        return text


@lru_cache(maxsize=4096)
def read_date(text: str, order: str) -> datetime | None:
    """A whole date, with any time, or None. `order` decides only for numbers with the year last."""
    if len(text) > _LONGEST:
        return None
    moment = None
    if _ISO.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
    moment = moment or _read_as_written(text, order)
    return moment if moment and moment.year in _YEARS else None


def _read_as_written(text: str, order: str) -> datetime | None:
    """Read a date with its numbers in the given order.

    dateutil swaps and invents fields to fit, so numbers are put in order for it, and checked.
    """
    month = None
    if found := _YEAR_FIRST.fullmatch(text):
        year, _, month, day, time = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        first, _, second, year, time = found.groups()
        day, month = (first, second) if order == "dmy" else (second, first)
    elif found := _DAY_FIRST.fullmatch(text):
        day, month, year, time = found.groups()
    elif found := _HL7.fullmatch(text):
        text = f"{found[1]}T{found[2]}"
    elif not _MONTH.search(text):
        return None
    if month is not None:
        if month.isdecimal() and int(month) > 12:
            return None
        if len(year) == 2:
            year = str(datetime.strptime(year, "%y").year)
        text = f"{year}-{month}-{day} {time.lstrip(' ,T')}"

    from dateutil import parser

    with warnings.catch_warnings(), suppress(ValueError, OverflowError):
        # It warns of a zone's name that it does not know, and then reads the time without it.
        warnings.simplefilter("ignore", parser.UnknownTimezoneWarning)
        one, other = (parser.parse(text, default=datetime(n, n % 10, n % 10)) for n in (2001, 2003))
        return one if one == other else None
    return None
