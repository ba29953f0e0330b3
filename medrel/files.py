"""Files on disk: listing them, writing them whole and private, and naming them after notes."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote

from medrel.errors import MedrelError

StrPath = str | os.PathLike[str]

_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|%]|\A\.|[. ]\Z')
_LONGEST_NAME = 200  # bytes; file systems allow 255, and writers add a suffix
_EMPTY_ID = "%"


def private_folder(path: StrPath) -> Path:
    """Create a folder and its missing parents for the owner alone. Existing ones are left as is."""
    path = Path(path)
    for folder in [*reversed(path.parents), path]:
        if not folder.is_dir():
            if folder.is_file():
                raise MedrelError(f"{folder} is a file, where a folder is needed.")
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def atomic_file(path: StrPath, binary: bool = False) -> Iterator[IO[Any]]:
    """Write a private file that replaces `path` once complete. Text is UTF-8, newlines as given."""
    path = Path(path)
    options: dict[str, Any] = (
        {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    )
    if path.is_dir():
        raise MedrelError(f"{path} is a folder; this output is one file.")
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open(**options) as file:
            yield file
        return
    path = path.resolve()
    descriptor, partial = tempfile.mkstemp(prefix=".partial-", dir=private_folder(path.parent))
    try:
        with os.fdopen(descriptor, **options) as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Give a private folder whose contents move to `path`, new or empty, once complete."""
    path = Path(path)
    existed = path.exists()
    if existed and not path.is_dir():
        raise MedrelError(f"{path} is a file; this output is a folder.")
    if existed and any(not child.name.startswith(".") for child in path.iterdir()):
        raise MedrelError(
            f"{path} is not empty, and new files must not mix with or replace what it holds. "
            "Remove it or name another folder."
        )
    # An existing folder may be a mount point or the working directory, so it is filled in place.
    home = path if existed else private_folder(path.parent)
    partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=home))
    try:
        yield partial
        if existed:
            for child in list(partial.iterdir()):
                child.rename(path / child.name)
        else:
            partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def create_file(path: Path, text: str) -> None:
    """Write a new private file. Names that the file system cannot tell apart are an error."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(text.encode())


def check_not_source(dest: StrPath, source: StrPath) -> None:
    """Refuse a destination that would replace the source or one of its files."""
    target, origin = Path(dest).resolve(), Path(source).resolve()
    if target.is_file() and origin.exists():
        companion = origin.suffix in (".txt", ".ann", ".a1", ".a2") and (
            target.suffix in (".txt", ".ann", ".a1", ".a2")
            and target.with_suffix("") == origin.with_suffix("")
        )
        if companion or target.samefile(origin) or target.is_relative_to(origin):
            raise MedrelError(f"{dest} belongs to the input {source}. Name another output.")
    elif target.is_dir() and origin.is_relative_to(target):
        raise MedrelError(f"{dest} holds the input {source}. Name another output.")


def public_name(name_or_path: str) -> str:
    """What a card or config calls an encoder or tokenizer. They travel, and a path must not."""
    path = Path(os.path.expanduser(name_or_path))  # noqa: PTH111 (Path's raises on "~name")
    return path.resolve().name if path.exists() else name_or_path


def safe_file_name(note_id: str) -> str:
    """A visible file name of its own for each id. Unsafe characters are percent-encoded."""
    name = _UNSAFE_IN_NAME.sub(lambda match: _percent_encoded(match[0]), note_id)
    if len(name.encode()) <= _LONGEST_NAME:
        return name or _EMPTY_ID
    beginning = name.encode()[: _LONGEST_NAME // 2].decode(errors="ignore")
    return f"{beginning}%~{hashlib.sha256(name.encode()).hexdigest()}"


def note_id_of(file_name: str) -> str:
    """Undo `safe_file_name`. A name that it cannot have made, or had to shorten, is its own id."""
    note_id = "" if file_name == _EMPTY_ID else unquote(file_name)
    if safe_file_name(note_id) == file_name:
        return note_id
    return os.fsencode(file_name).decode(errors="backslashreplace")


def _percent_encoded(character: str) -> str:
    return "%2E" if character == "." else quote(character, safe="", errors="surrogatepass")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def visible_files(root: Path, skip_folder: Callable[[str], bool] = is_hidden) -> Iterator[str]:
    """Paths from `root`, at any depth. A folder that links lead to twice is listed once."""
    visited: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=_raise, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not skip_folder(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        yield from (prefix + name for name in sorted(names) if not is_hidden(name))


def _raise(error: OSError) -> None:
    raise error
