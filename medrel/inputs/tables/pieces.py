"""Joining notes that an export splits over numbered rows, as Epic's Clarity does."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter

from medrel.inputs.columns import Columns
from medrel.inputs.scratch import scratch_database
from medrel.inputs.tables.table import Row

_LONG_PIECE = 250
"""A piece this long was cut to fit a column; it is not one line of the note."""


def joined(rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
    """A row per note, in order of first appearance. Pieces may lie anywhere, so they go to disk."""
    assert columns.id and columns.line
    with scratch_database("pieces (id TEXT, size INTEGER, line INTEGER, row TEXT)") as database:

        def stored(number: int, row: Row) -> tuple[str, int, int | None, str]:
            cells = {name: row.cells.get(name) for name in columns.read}
            key = str(cells[columns.id or ""] or "").strip() or cells[columns.id or ""]
            text, line = cells[columns.text], str(cells[columns.line or ""]).strip()
            return (
                f"row {number}" if key in (None, "") else json.dumps(str(key)),
                len(text) if isinstance(text, str) else 0,
                int(line) if line.isdecimal() and len(line) < 10 else None,
                json.dumps([row.place, cells, row.problem, row.record]),
            )

        database.executemany(
            "INSERT INTO pieces VALUES (?, ?, ?, ?)", (stored(*pair) for pair in enumerate(rows))
        )
        database.execute("CREATE INDEX by_id ON pieces (id, line)")
        notes = "SELECT id, min(rowid) AS first, max(line) AS last FROM pieces GROUP BY id"
        database.execute(f"CREATE TABLE notes AS {notes} ORDER BY first")
        # Pieces that have another after them show whether the export cuts at a fixed width.
        inner = Counter(
            size
            for (size,) in database.execute(
                "SELECT size FROM notes CROSS JOIN pieces USING (id) WHERE line < last"
            )
        )
        (width,) = database.execute("SELECT coalesce(max(size), 0) FROM pieces").fetchone()
        is_fixed = inner[width] > 1 or width >= _LONG_PIECE
        ordered = database.execute(
            "SELECT id, line, row FROM notes CROSS JOIN pieces USING (id) "
            "ORDER BY notes.rowid, line"
        )
        for _, group in groupby(ordered, itemgetter(0)):
            pieces = [(line, Row(*json.loads(row))) for _, line, row in group]
            if (
                len(pieces) == 1 and not inner
            ):  # No note is split, so the column means another thing.
                yield pieces[0][1]
            else:
                yield _note(pieces, columns, width if is_fixed else None)


def _note(pieces: list[tuple[int | None, Row]], columns: Columns, width: int | None) -> Row:
    lines, rows = [line for line, _ in pieces], [row for _, row in pieces]
    texts = [row.cells[columns.text] or "" for row in rows]
    for row, text in zip(rows, texts, strict=True):
        if row.problem or not isinstance(text, str):
            return row
    first = rows[0]
    if lines not in ([None], list(range(len(lines))), list(range(1, len(lines) + 1))):
        return replace(first, problem=f"has a piece missing or repeated, going by {columns.line}")

    def given(name: str) -> list[object]:
        return [value for row in rows if (value := row.cells[name]) not in (None, "")]

    if columns.person and len({str(person).strip() for person in given(columns.person)}) > 1:
        return replace(first, problem=f"has pieces that differ in {columns.person}")
    cells = {name: next(iter(given(name)), value) for name, value in first.cells.items()}
    seams = [_seam(before, after, width) for before, after in pairwise(texts)]
    text = "".join(piece + seam for piece, seam in zip(texts, [*seams, ""], strict=True))
    return replace(first, cells=cells | {columns.text: text})


def _seam(before: str, after: str, width: int | None) -> str:
    """What goes between two pieces: nothing where a full column may have cut a word or number."""
    if before[-1:].isspace() or after[:1].isspace():
        return ""
    if len(before) >= _LONG_PIECE:
        return "" if len(before) == width else " "
    ends_line = before.endswith((".", ":")) and after[:1].isalpha()
    return "" if len(before) == width and not ends_line else "\n"
