"""Telling a revision that was damaged after its push. CRC-32 is quick enough for every load."""

import json
import zlib
from pathlib import Path

from medrel.errors import MedrelError

_CARD = "README.md"
"""People edit it, and no result depends on it."""


def checksums_of(folder: Path) -> str:
    """The JSON that `verify` reads."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / _CARD)
    sums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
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
    for name, checksum in expected.items():
        path = folder / name
        if not path.is_file() or _checksum(path) != checksum:
            raise MedrelError(
                f"{path} is missing or damaged: it is not the file that was pushed. Use another "
                "revision, or push it again."
            )


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
