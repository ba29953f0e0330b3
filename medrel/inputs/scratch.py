"""Room on disk for what would otherwise grow in memory with the number of notes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from medrel.errors import MedrelError


@contextmanager
def scratch_database(table: str) -> Iterator[sqlite3.Connection]:
    """A database with one table. Its file is private and has no name, so it outlives no kill."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; CREATE TABLE {table}")
            yield database
    except sqlite3.OperationalError as error:
        raise MedrelError(f"cannot use the temporary folder (TMPDIR): {error}") from None
