"""Naming files after notes, listing a folder, and keeping an output apart from its input."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from medrel.errors import MedrelError

StrPath = str | os.PathLike[str]

_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|%]|\A\.|[. ]\Z')
_LONGEST_NAME = 200  # bytes; file systems allow 255, and writers add a suffix
_EMPTY_ID = "%"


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
