"""Files and folders for their owner alone, and scratch folders that do not outlast a kill."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from medrel.errors import MedrelError
from medrel.files.paths import StrPath

_LOCK = "lock"
_GONE = "-gone"


def private_folder(path: StrPath) -> Path:
    """Create a folder and its missing parents for the owner alone. Existing ones are left as is."""
    path = Path(path)
    for folder in [*reversed(path.parents), path]:
        if not folder.is_dir():
            if folder.is_file():
                raise MedrelError(f"{folder} is a file, where a folder is needed.")
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def create_file(path: Path, text: str) -> None:
    """Write a new private file. Names that the file system cannot tell apart are an error."""
    with open(path, "xb", opener=for_owner) as file:
        file.write(text.encode())


def for_owner(path: str, flags: int) -> int:
    """An `opener` that makes a new file private."""
    return os.open(path, flags, 0o600)


@contextmanager
def scratch_folder(parent: StrPath | None = None, prefix: str = ".partial-") -> Iterator[Path]:
    """Give an empty private folder in `parent`, or in the system's temporary folder.

    It is removed afterwards. If its process is killed, the next one made in the same place
    removes it, since it may hold note text. A lock tells such a folder from one in use.
    """
    if parent is None:
        parent, prefix = tempfile.gettempdir(), "medrel-partial-"
    home = private_folder(parent).absolute()
    _remove_abandoned(home, prefix)
    folder, lock = _new_locked_folder(home, prefix)
    try:
        yield private_folder(folder / "contents")
    finally:
        lock.close()
        shutil.rmtree(folder, ignore_errors=True)


def _new_locked_folder(home: Path, prefix: str) -> tuple[Path, IO[bytes]]:
    """Make a folder and lock it.

    Until it is locked, another process may take it for abandoned; then another is made.
    """
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=home))
        with suppress(FileNotFoundError):
            lock = open(folder / _LOCK, "ab", opener=for_owner)  # noqa: SIM115
            if _try_lock(lock) is not False and folder.exists():
                return folder, lock
            lock.close()


def _remove_abandoned(home: Path, prefix: str) -> None:
    ours = re.compile(rf"{re.escape(prefix)}[a-z0-9_]{{8}}({_GONE})?")
    for path in home.glob(f"{prefix}*"):
        if ours.fullmatch(path.name) and not path.is_symlink():
            with suppress(OSError):  # It is someone else's, in use, or has just gone.
                _remove_unless_locked(path)


def _remove_unless_locked(path: Path) -> None:
    if sys.platform != "win32" and path.stat().st_uid != os.geteuid():
        return
    if path.is_file():  # as earlier releases wrote them
        path.unlink()
        return
    # Renamed first, so that a writer whose lock we cannot see fails, and never publishes half.
    gone = path.with_name(path.name.removesuffix(_GONE) + _GONE)
    if sys.platform == "win32":  # It refuses to rename a folder in which a file is open.
        path.rename(gone)
    else:
        with open(path / _LOCK, "ab", opener=for_owner) as lock:
            if not _try_lock(lock):
                return
            path.rename(gone)
    shutil.rmtree(gone)


def _try_lock(file: IO[bytes]) -> bool | None:
    """Whether it got the lock, which ends with the process. None where there are no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True
