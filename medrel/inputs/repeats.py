"""Reporting the notes whose id an earlier note has."""

import sqlite3
from collections.abc import Generator, Iterable
from contextlib import ExitStack

from medrel.inputs.notes import BadNote, Item, bad_row
from medrel.inputs.scratch import scratch_database

_PROBLEM = "has the id of an earlier note. Each needs its own; see --id_column"
_IDS_IN_MEMORY = 999  # The most values that every SQLite takes in one statement.
_SLOTS = 1 << 21
_TABLE = "ids (id TEXT PRIMARY KEY) WITHOUT ROWID"
_FIND = "SELECT 1 FROM ids WHERE id = ?"
_INSERT = f"INSERT INTO ids VALUES {','.join(['(?)'] * _IDS_IN_MEMORY)}"


def without_repeats(items: Iterable[Item]) -> Generator[Item, None, None]:
    """`items`, with each note that repeats an id as a bad note.

    Ids go to disk in batches. Each marks a slot by its hash, so that few are looked up there.
    """
    recent: set[str] = set()
    database: sqlite3.Connection | None = None
    slots = bytearray(_SLOTS)
    with ExitStack() as stack:
        for number, item in enumerate(items, 1):
            if isinstance(item, BadNote):
                yield item
                continue
            key = str(item.id)
            if not key.isascii() or "\\" in key:  # SQLite binds text fastest, but no surrogates.
                key = ascii(key)
            slot = hash(key) % _SLOTS
            if slots[slot] and (
                key in recent or (database and database.execute(_FIND, (key,)).fetchone())
            ):
                yield bad_row(str(item.id), f"number {number:,} in the source", _PROBLEM)
                continue
            slots[slot] = 1
            recent.add(key)
            if len(recent) == _IDS_IN_MEMORY:
                database = database or stack.enter_context(scratch_database(_TABLE))
                database.execute(_INSERT, sorted(recent))
                recent.clear()
            yield item
