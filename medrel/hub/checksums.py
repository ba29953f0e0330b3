"""Telling a revision that was damaged after its push. CRC-32 is quick enough for every load."""

import json
import time
import zlib
from functools import lru_cache
from pathlib import Path

from medrel.errors import MedrelError

_SETTLED_SECONDS = 2
_CARD = "README.md"
"""People edit it, and no result depends on it."""


def checksums_of(folder: Path) -> str:
    """The JSON that `verify` reads."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / _CARD)
    sums = {path.relative_to(folder).as_posix(): checksum(path) for path in files}
    return json.dumps({"crc32": sums}, indent=2) + "\n"


def verify(folder: Path, checksums: Path) -> None:
    """Refuse a folder whose files differ from their checksums. Older pushes recorded none."""
    if not checksums.is_file():
        return
    try:
        expected = dict(json.loads(checksums.read_bytes())["crc32"])
    except (ValueError, KeyError, TypeError):
        raise MedrelError(
            f"{checksums} is damaged, so its revision cannot be checked. Push it again."
        ) from None
    for name, pushed in expected.items():
        path = folder / name
        if not path.is_file() or checksum(path) != pushed:
            raise MedrelError(
                f"{path} is missing or damaged: it is not the file that was pushed. Use another "
                "revision, or push it again."
            )


def checksum(path: Path) -> int:
    """A file's CRC-32. One run asks for its model's several times, and reads each file once."""
    status = path.stat()
    # A change within the clock's last tick may leave a file's times as they were.
    if time.time() - status.st_ctime < _SETTLED_SECONDS:
        return _read(path)
    identity = (
        status.st_dev,
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )
    return _remembered(path.resolve(), identity)


@lru_cache(maxsize=256)
def _remembered(path: Path, identity: tuple[int, ...]) -> int:
    return _read(path)


def _read(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value
