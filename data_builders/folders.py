"""Finding the train, dev and test parts of your own corpus."""

from pathlib import Path

from data_builders.corpus import Notes
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import is_hidden
from medrel.formats import read_documents
from medrel.formats.archives import is_archive, unpacked

_PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_PART_FILES = {"bioc": (".xml", ".json"), "jsonl": (".jsonl", ".ndjson")}


def visible(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not is_hidden(p.name))


def leads_down(path: Path) -> bool:
    """Whether it is a folder, and not a link back up."""
    return path.is_dir() and not path.parent.resolve().is_relative_to(path.resolve())


def describe_contents(folder: Path) -> str:
    names = [path.name + "/" * path.is_dir() for path in visible(folder)]
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more or "nothing"


def read_notes(path: Path, shown: Path, format: str) -> list[Document]:
    """Errors name `shown`, because `path` may be an archive's temporary copy."""
    try:
        return list(read_documents(path, format))
    except MedrelError as error:
        raise MedrelError(str(error).replace(str(path), str(shown))) from None


def read_split_folders(source: Path, format: str) -> Notes:
    """Read `train`, `dev` and `test`. A source without them is all training data."""
    with unpacked(source) as root:
        paths = _find_parts(root, source, format) if root.is_dir() else {"train": root}
        parts = {
            part: read_notes(path, source / path.relative_to(root), format)
            for part, path in paths.items()
            if part == "train" or path.is_file() or visible(path)
        }
    if not parts["train"]:
        raise MedrelError(f"{source} has no {format} documents to train on")
    return parts


def _find_parts(folder: Path, source: Path, format: str) -> dict[str, Path]:
    entries = visible(folder)
    paths: dict[str, Path] = {}
    # Folders come first, so that they stand for the archives that they were unpacked from.
    for path in sorted(entries, key=Path.is_file):
        part = _PART_NAMES.get(path.name.lower().partition(".")[0])
        whole_part = path.is_dir() or path.suffix in _PART_FILES.get(format, ())
        if part and (whole_part or is_archive(path)):
            if part not in paths:
                paths[part] = path
            elif not (is_archive(path) and paths[part].is_dir()):
                raise MedrelError(
                    f"{source} has two {part} parts, {paths[part].name} and {path.name}. Keep one."
                )
    if not paths:
        return _wrapped_parts(folder, source, format) or {"train": folder}
    if "train" not in paths:
        raise MedrelError(
            f"looked in {source} for train/, to go with {min(paths.values()).name}; "
            f"found {describe_contents(folder)}"
        )
    return paths


def _wrapped_parts(folder: Path, source: Path, format: str) -> dict[str, Path] | None:
    """A wrapping folder, as archives have, must not turn its test part into training data."""
    entries = visible(folder)
    inner = list(filter(leads_down, entries))
    for path in inner:
        if (parts := _find_parts(path, source, format)) != {"train": path}:
            if len(inner) > 1 or any(entry.suffix in (".ann", ".a1", ".xml") for entry in entries):
                raise MedrelError(
                    f"{path.name} in {source} has parts of its own, but is not alone there: found "
                    f"{describe_contents(folder)}. Give that folder itself as --data_dir."
                )
            return parts
    return None
