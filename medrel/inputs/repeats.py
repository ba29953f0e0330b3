"""Reporting the notes whose id an earlier note has."""

import sqlite3
from collections.abc import Generator, Iterable
from contextlib import ExitStack

from medrel.inputs.notes import BadNote, Item, bad_row
from medrel.inputs.scratch import scratch_database

_PROBLEM = "has the id of an earlier note. Each needs its own; see --id_column"
_IDS_IN_MEMORY = 999  # The most values that every SQLite takes in one statement.
_SLOTS = 1 << 21


def without_repeats(items: Iterable[Item]) -> Generator[Item, None, None]:
    """`items`, with each note that repeats an id as a bad note.

    Ids go to disk in batches. Each marks a slot by its hash, so that few are looked up there.
    """
    recent: set[bytes] = set()
    database: sqlite3.Connection | None = None
    slots = bytearray()
    with ExitStack() as stack:
        for number, item in enumerate(items, 1):
            if isinstance(item, BadNote):
                yield item
                continue
            key = str(item.id).encode("utf-8", "surrogatepass")
            if key in recent or (
                database
                and slots[hash(key) % _SLOTS]
                and database.execute("SELECT 1 FROM ids WHERE id = ?", (key,)).fetchone()
            ):
                yield bad_row(str(item.id), f"number {number:,} in the source", _PROBLEM)
                continue
            recent.add(key)
            if len(recent) == _IDS_IN_MEMORY:
                if database is None:
                    table = "ids (id BLOB PRIMARY KEY) WITHOUT ROWID"
                    database, slots = (
                        stack.enter_context(scratch_database(table)),
                        bytearray(_SLOTS),
                    )
                database.execute(
                    f"INSERT INTO ids VALUES {','.join(['(?)'] * len(recent))}", sorted(recent)
                )
                for key in recent:
                    slots[hash(key) % _SLOTS] = 1
                recent.clear()
            yield item
