"""Writing a file or a folder so that it appears only when it is complete."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from medrel.errors import MedrelError
from medrel.files.paths import StrPath
from medrel.files.private import for_owner, scratch_folder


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
    with scratch_folder(path.parent) as scratch:
        with open(scratch / "file", opener=for_owner, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (scratch / "file").replace(path)


@contextmanager
def atomic_folder(
    path: StrPath,
    existing: Literal["refuse", "replace", "merge"] = "refuse",
    last: Sequence[str] = (),
) -> Iterator[Path]:
    """Give a private folder whose contents move to `path` once complete.

    Args:
        existing: What becomes of a folder that already holds files. `replace` swaps it whole;
            `merge` replaces the files of the same names, and keeps the others.
        last: Names that arrive after all others, in this order, where a folder exists and is
            filled file by file. Name the file that marks it as complete.
    """
    path = Path(path)
    if existing == "refuse" or not path.is_dir():
        check_folder_free(path)
    # An existing folder may be a mount point or the working directory, so it is filled in place.
    in_place = path.exists() and existing != "replace"
    with scratch_folder(path if in_place else path.resolve().parent) as staged:
        yield staged
        if in_place:
            merge_folder(staged, path, last)
        else:
            if existing != "replace":  # Something may have been put there in the meantime.
                check_folder_free(path)
            replace_folder(staged, path)


def check_folder_free(path: StrPath) -> None:
    """Refuse a path that is neither new nor a folder without visible files."""
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise MedrelError(f"{path} is a file; this output is a folder.")
    if folder.exists() and any(not child.name.startswith(".") for child in folder.iterdir()):
        raise MedrelError(
            f"{path} is not empty, and new files must not mix with or replace what it holds. "
            "Remove it or name another folder."
        )


def replace_folder(staged: Path, path: StrPath) -> None:
    """Rename `staged` to `path`, on the same file system, and delete the folder that was there."""
    path = Path(path).resolve()
    if not path.exists():
        staged.rename(path)
        return
    # Windows renames onto no folder, not even an empty one.
    with scratch_folder(path.parent) as scratch:
        earlier = path.rename(scratch / "earlier")
        try:
            staged.rename(path)
        except BaseException:
            earlier.rename(path)
            raise


def merge_folder(staged: Path, path: Path, last: Sequence[str] = ()) -> None:
    """Move the files of `staged` into the folder `path`, those named in `last` after the others."""
    places = {name: place for place, name in enumerate(last)}
    for child in sorted(staged.iterdir(), key=lambda child: places.get(child.name, -1)):
        if child.is_dir() and (path / child.name).is_dir():
            merge_folder(child, path / child.name)
        else:
            child.replace(path / child.name)
