"""The annotations of an unfinished run, kept in SQLite so that a kill or a full disk loses none."""

import hashlib
import json
import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats.records import from_record, to_record
from medrel.inputs.notes import BadNote, Item

logger = logging.getLogger(__name__)

RESUME = "The same command resumes the run."

# A write-ahead log survives a kill without a sync at each commit. Under an exclusive lock it needs
# no shared memory, so it works on network drives too.
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS run (models TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS annotations (note BLOB UNIQUE, result BLOB, checksum INTEGER);
COMMIT;
"""
_STORAGE_FAULTS = (
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
)


class Journal:
    """Each note's result, under a digest of the note and the models. It holds no note text.

    So a result is used again wherever its note now stands in the source, and whichever columns
    are kept. Opening a journal locks it until `close`, or until the process dies.

    Args:
        path: The database, which is created if need be.
        output: What messages call the run's output.
    """

    def __init__(self, path: Path, output: str) -> None:
        self._path, self._output, self._models = path, output, ""
        self.reused = 0
        """How many results have come from an earlier attempt."""
        if not path.exists():
            path.touch(mode=0o600)
        with self._explained():
            self._db = sqlite3.connect(path, timeout=0)
            try:
                self._db.executescript(_SET_UP)
                self._earlier = self._count()
            except BaseException:
                self._db.close()
                raise
        self.is_empty = not self._earlier

    def close(self) -> None:
        self._db.close()

    def use_models(self, fingerprint: str) -> None:
        """Look up and save the results of these models. Those of others stay, unused."""
        self._models = fingerprint
        with self._explained(), self._db:
            if self._db.execute("SELECT 1 FROM run WHERE models = ?", (fingerprint,)).fetchone():
                return
            if self._db.execute("SELECT 1 FROM run").fetchone():
                logger.warning(
                    "the models have changed since the unfinished run, so it starts again"
                )
            self._db.execute("INSERT INTO run VALUES (?)", (fingerprint,))
            self._earlier = 0

    def results(
        self, chunk: Sequence[Item], annotate: Callable[[list[Item]], list[Item]]
    ) -> list[Item]:
        """A result for each item: the saved one, or else `annotate`'s, which is then saved."""
        results = list(chunk)
        missing: dict[int, bytes] = {}
        for number, note in enumerate(chunk):
            if isinstance(note, Document):
                key = self._key(note)
                if self._earlier and (saved := self._saved(key, note)):
                    results[number] = saved
                    self.reused += 1
                else:
                    missing[number] = key
        rows = []
        for number, result in zip(missing, annotate([chunk[n] for n in missing]), strict=True):
            results[number], stored = result, _encoded(result)
            rows.append((missing[number], stored, zlib.crc32(missing[number] + stored)))
        with self._explained(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", rows)
        self.is_empty = self.is_empty and not rows
        return results

    @property
    def unused(self) -> int:
        """How many of an earlier attempt's results have not been used."""
        return max(0, self._earlier - self.reused)

    def _count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM annotations").fetchone()[0])

    def _key(self, note: Document) -> bytes:
        digest = hashlib.sha256(self._models.encode() + _encoded(note))
        digest.update(note.text.encode(errors="surrogatepass"))
        return digest.digest()[:16]

    def _saved(self, key: bytes, note: Document) -> Item | None:
        """The note's result, unless there is none or it is damaged."""
        query = "SELECT CAST(result AS BLOB), checksum + 0 FROM annotations WHERE note = ?"
        with self._explained():
            stored, checksum = self._db.execute(query, (key,)).fetchone() or (None, None)
        if stored is None or zlib.crc32(key + stored) != checksum:
            return None
        record = json.loads(stored)
        if "error" in record:
            return BadNote(note.id, record["error"])
        found = from_record(record | {"text": note.text})
        return replace(note, entities=found.entities, relations=found.relations)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite quotes a damaged schema.
            code, folder = getattr(error, "sqlite_errorcode", 0) & 0xFF, self._path.parent
            if code == sqlite3.SQLITE_BUSY:
                raise MedrelError(f"another run is writing {self._output}") from error
            if code in _STORAGE_FAULTS:
                raise MedrelError(f"cannot save progress in {folder}: {error}. {RESUME}") from error
            raise MedrelError(f"{folder} is damaged. Delete it to start again.") from error


def _encoded(item: Item) -> bytes:
    if isinstance(item, BadNote):
        return json.dumps({"error": item.message}).encode()
    return json.dumps(to_record(Document(item.id, "", item.entities, item.relations))).encode()
