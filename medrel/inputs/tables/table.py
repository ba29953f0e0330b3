"""What the reader needs of a table, whatever its format."""

import io
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any

from medrel.errors import MedrelError
from medrel.inputs.columns import Columns, ReadOptions
from medrel.inputs.notes import KeptTypes

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
"""Opens a file at its start. Tables are read more than once, and a folder may hold thousands."""


@dataclass(slots=True, repr=False)
class Row:
    """One row of an export, with its `cells` by column name."""

    place: str
    """Where it is, such as `notes.csv, line 7`."""
    cells: Mapping[str, Any]
    problem: str | None = None
    """Why it is a bad note, worded to follow "note 7"."""
    record: Mapping[str, Any] | None = None
    """The whole JSON object, where its entities are to be linked."""


class Table:
    """An export of notes, read row by row. Each kind of file has a subclass."""

    name: str
    """What messages call it."""
    names: list[str]
    """Its columns."""
    has_fixed_columns = True
    """False where a row may leave out a column."""
    person_column: str | None = None
    """The patient's column, where the table itself states it."""
    date_column: str | None = None

    def types(self, columns: Columns) -> KeptTypes:
        """The types of those columns that are not text. Columns that cannot be read are refused."""
        return {}

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        """Every row from the start. A fault in the table's structure raises `MedrelError`."""
        raise NotImplementedError


@contextmanager
def decoded(
    opener: Opener, options: ReadOptions, name: str, newline: str = ""
) -> Iterator[IO[str]]:
    """A file as text. Undecodable bytes become surrogates, so they spoil only their row."""
    with opener() as file:
        text = io.TextIOWrapper(file, options.encoding, errors="surrogateescape", newline=newline)
        try:
            yield text
        except UnicodeError:
            raise MedrelError(f"{name} {options.decoding_advice()}") from None
        finally:
            if not file.closed:
                text.detach()


def number_text(typed: str, exact_below: float = float("inf")) -> str:
    """A whole number in digits alone, however it was stored. Other numbers stay as they are."""
    number = Decimal(typed)
    if number.is_finite() and number.adjusted() < 40 and number == number.to_integral_value():
        # Past its type's precision it keeps an exponent, by which the reader knows a rounded id.
        return str(int(number)) if abs(number) < exact_below else f"{number:.5E}"
    return typed
