"""Reporting the notes whose id an earlier note has."""

from collections.abc import Generator, Iterable

from medrel.inputs.notes import BadNote, Item, bad_row
from medrel.inputs.scratch import scratch_database

_PROBLEM = "has the id of an earlier note. Each needs its own; see --id_column"


def without_repeats(items: Iterable[Item]) -> Generator[Item, None, None]:
    """`items`, with each note that repeats an id as a bad note."""
    with scratch_database("ids (id BLOB PRIMARY KEY) WITHOUT ROWID") as database:
        execute = database.cursor().execute
        for number, item in enumerate(items, 1):
            if not isinstance(item, BadNote):
                key = str(item.id).encode(errors="surrogatepass")
                if not execute("INSERT OR IGNORE INTO ids VALUES (?)", (key,)).rowcount:
                    item = bad_row(str(item.id), f"number {number:,} in the source", _PROBLEM)
            yield item
