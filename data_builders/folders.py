"""Finding the train, dev and test parts of your own corpus."""

from pathlib import Path

from data_builders.corpus import Notes
from medrel.errors import MedrelError
from medrel.formats import read_documents
from medrel.formats.archives import unpacked

_PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVES) and path.is_file()


def visible(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def describe_contents(folder: Path) -> str:
    names = [path.name + "/" * path.is_dir() for path in visible(folder)]
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more or "nothing"


def read_split_folders(source: Path, format: str) -> Notes:
    """Read `train`, `dev` and `test`. A source without them is all training data."""
    if source.is_file() and not is_archive(source):
        parts = {"train": list(read_documents(source, format))}
    else:
        with unpacked(source) as folder:
            paths = _find_parts(folder, source, format)
            parts = {part: list(read_documents(path, format)) for part, path in paths.items()}
    for part, notes in parts.items():
        if not notes:
            raise MedrelError(f"the {part} part of {source} has no {format} documents")
    return parts


def _find_parts(folder: Path, source: Path, format: str) -> dict[str, Path]:
    entries = visible(folder)
    paths: dict[str, Path] = {}
    # Folders come first, so that they stand for the archives that they were unpacked from.
    for path in sorted(entries, key=Path.is_file):
        part = _PART_NAMES.get(path.name.lower().partition(".")[0])
        whole_part = path.is_dir() or (format == "bioc" and path.suffix == ".xml")
        if part and (whole_part or is_archive(path)):
            if part not in paths:
                paths[part] = path
            elif not (is_archive(path) and paths[part].is_dir()):
                raise MedrelError(
                    f"{source} has two {part} parts, {paths[part].name} and {path.name}. Keep one."
                )
    if not paths:
        # A wrapping folder, as archives have, must not turn its test part into training data.
        nested = [
            parts
            for path in entries
            if path.is_dir() and (parts := _find_parts(path, source, format)) != {"train": path}
        ]
        if len(nested) > 1:
            raise MedrelError(
                f"{source} holds several corpora with parts of their own; name one of them. "
                f"Found {describe_contents(folder)}."
            )
        return nested[0] if nested else {"train": folder}
    if "train" not in paths:
        raise MedrelError(
            f"looked in {source} for train/, to go with {min(paths.values()).name}; "
            f"found {describe_contents(folder)}"
        )
    return paths
