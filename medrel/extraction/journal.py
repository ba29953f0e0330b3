"""The results of an unfinished run, kept in SQLite so that a kill or a full disk loses none."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats.jsonl import from_record, to_record
from medrel.inputs.notes import BadNote, Item

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS run (models TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS results (
    position INTEGER PRIMARY KEY, input BLOB NOT NULL, note_id TEXT UNIQUE, result TEXT NOT NULL
);
"""
"""One row for each item of the source, in order. `note_id` is null for a bad note."""


class Journal:
    """Opening one locks it until `close`, or until the process dies."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch(mode=0o600)
        self._db = sqlite3.connect(path, timeout=0)
        self._cursors = ExitStack()
        try:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.executescript("BEGIN EXCLUSIVE; COMMIT")
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise MedrelError(f"{path.parent} is from a newer medrel: upgrade, or delete it")
            self._db.executescript(f"{_TABLES} PRAGMA user_version = {FORMAT_VERSION};")
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._cursors.close()  # A half-read one would keep the lock.
        self._db.close()

    def __len__(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(position), 0) FROM results").fetchone()[0])

    def use_models(self, fingerprint: str) -> None:
        """Discard what other models found."""
        if self._db.execute("SELECT models FROM run").fetchone() == (fingerprint,):
            return
        if len(self):
            logger.warning("the models have changed since the unfinished run, so it starts again")
        with self._db:
            self._db.execute("DELETE FROM results")
            self._db.execute("DELETE FROM run")
            self._db.execute("INSERT INTO run VALUES (?)", (fingerprint,))

    def skip_done(self, items: Iterator[Item], on_done: Callable[[Item], None]) -> Iterator[Item]:
        """The items still to do. A saved result counts only while the source still agrees."""
        for position in range(1, len(self) + 1):
            item = next(items, None)
            saved, result = self._db.execute(
                "SELECT input, result FROM results WHERE position = ?", (position,)
            ).fetchone()
            if item is None or _digest(item) != saved:
                logger.warning(
                    "the input or the columns read have changed since the unfinished run, so it "
                    "goes on from note %s, the first that differs",
                    f"{position:,}",
                )
                with self._db:
                    self._db.execute("DELETE FROM results WHERE position >= ?", (position,))
                return chain([] if item is None else [item], items)
            on_done(_from_json(result))
        return items

    def append(self, items: Sequence[Item], results: Sequence[Item]) -> list[Item]:
        """Save all the results or none. They come back with any repeat of an id as a bad note."""
        saved = []
        with self._db:
            for item, result in zip(items, results, strict=True):
                try:
                    self._insert(item, result)
                except sqlite3.IntegrityError:
                    assert isinstance(result, Document)
                    note_id = result.id
                    result = BadNote(
                        note_id,
                        f"note {note_id} (number {len(self) + 1:,} in the source) has the id of an "
                        "earlier note. Each needs its own; see --id_column",
                    )
                    self._insert(item, result)
                saved.append(result)
        return saved

    def notes(self) -> Iterator[Document]:
        return (item for item in self._results("NOT NULL") if isinstance(item, Document))

    def bad_notes(self) -> Iterator[BadNote]:
        return (item for item in self._results("NULL") if isinstance(item, BadNote))

    def _results(self, note_id: str) -> Iterable[Item]:
        query = f"SELECT result FROM results WHERE +note_id IS {note_id} ORDER BY position"
        rows = self._cursors.enter_context(closing(self._db.execute(query)))
        return (_from_json(result) for (result,) in rows)

    def _insert(self, item: Item, result: Item) -> None:
        note_id = json.dumps(result.id) if isinstance(result, Document) else None
        self._db.execute(
            "INSERT INTO results VALUES (NULL, ?, ?, ?)", (_digest(item), note_id, _to_json(result))
        )


def _to_json(item: Item) -> str:
    if isinstance(item, BadNote):
        return json.dumps({"id": item.id, "message": item.message})
    return json.dumps({"document": to_record(item), "kept": item.meta})


def _from_json(text: str) -> Item:
    stored = json.loads(text)
    if "message" in stored:
        return BadNote(stored["id"], stored["message"])
    return replace(from_record(stored["document"]), meta=stored["kept"])


def _digest(item: Item) -> bytes:
    # A bad note's message names its file, which may be given by another path next time.
    content = json.dumps(item.id) if isinstance(item, BadNote) else _to_json(item)
    return hashlib.sha256(content.encode()).digest()
