"""Putting a built dataset into `--output_dir` without harming what is there."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from data_builders.parts import visible
from data_builders.statistics import FIGURES
from data_builders.storage import CONFIGS, MANIFEST, read_manifest
from medrel.errors import MedrelError
from medrel.files import atomic_folder, private_folder
from medrel.hub.layout import is_pushed

_DESCRIPTIONS = (MANIFEST, "README.md", *(figure.file for figure in FIGURES))


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier dataset, which may be replaced."""
    if is_pushed(folder):
        raise MedrelError(f"{folder} is a revision in a hub. Use --push_to_hub to add another.")
    if (folder / MANIFEST).is_file():
        read_manifest(folder)
    elif folder.exists() and not _holds_only_data(folder):
        raise MedrelError(
            f"--output_dir {folder} holds something other than a built dataset. Name a new folder."
        )


def _holds_only_data(folder: Path) -> bool:
    """Whether it is empty, or as a build that was killed before its manifest left it."""
    return folder.is_dir() and all(
        entry.name in CONFIGS and all(map(_is_data_file, visible(entry)))
        for entry in visible(folder)
    )


def _is_data_file(path: Path) -> bool:
    return bool(re.fullmatch(r"[a-z_]+-[0-9a-f]{16}\.parquet", path.name))


def install(files: Mapping[str, Path], folder: Path) -> None:
    """Copy a dataset in. An earlier one there stays whole until the manifest is replaced."""
    with atomic_folder(folder, "merge", last=_DESCRIPTIONS) as staged:
        for name, source in files.items():
            private_folder((staged / name).parent)
            (staged / name).touch(mode=0o600)
            shutil.copyfile(source, staged / name)
    for config in CONFIGS:
        for path in filter(_is_data_file, (folder / config).glob("*")):
            if f"{config}/{path.name}" not in files:
                path.unlink()
    for name in {figure.file for figure in FIGURES} - files.keys():
        (folder / name).unlink(missing_ok=True)
