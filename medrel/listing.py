"""The files in a user's folder, without what operating systems and editors leave there."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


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
