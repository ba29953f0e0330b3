"""The vocabularies that a user brings: RxNorm, Athena and local names."""

import os
from collections.abc import Sequence
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.normalization.vocabulary.download import is_download
from medrel.normalization.vocabulary.index import Release
from medrel.normalization.vocabulary.local_names import read_local_names

__all__ = ["Release", "open_vocabularies"]


def open_vocabularies(paths: Sequence[StrPath] | StrPath) -> tuple[list[Release], dict[str, str]]:
    """The releases, indexed, and what each local name stands for. An earlier file counts first."""
    releases = []
    local_names: dict[str, str] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        if not path.exists():
            raise MedrelError(f"the vocabulary {path} does not exist.")
        if is_download(path):
            releases.append(Release(path))
        else:
            local_names = read_local_names(path) | local_names
    return releases, local_names
