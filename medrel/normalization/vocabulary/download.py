"""Finding the files of an RxNorm or Athena download, in a folder or a zip."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from medrel.errors import MedrelError, failing_as
from medrel.files import is_hidden

CONCEPTS_RXNORM, CONCEPTS_ATHENA = "RXNCONSO.RRF", "CONCEPT.CSV"
_COMPANIONS = {CONCEPTS_RXNORM: "RXNREL.RRF", CONCEPTS_ATHENA: "CONCEPT_RELATIONSHIP.csv"}
_SYNONYMS = "CONCEPT_SYNONYM.csv"
_RELEASE_FILES = {name.upper() for name in (*_COMPANIONS, *_COMPANIONS.values(), _SYNONYMS)}
_DEEPEST = 3


def is_download(path: Path) -> bool:
    """Whether a path is meant as a release, rather than as a CSV of local names."""
    return path.is_dir() or path.suffix.lower() == ".zip" or path.name.upper() in _RELEASE_FILES


@dataclass(frozen=True)
class Download:
    """A release's files, by their paths in the folder or zip `root`."""

    root: Path
    concepts: str
    relations: str
    synonyms: str | None

    @classmethod
    def at(cls, path: Path) -> "Download":
        """The release in a folder or a zip, or beside one of its own files."""
        if path.is_file() and path.name.upper() in _RELEASE_FILES:
            path = path.parent
        files = {name.upper(): name for name in _files_in(path)}
        found = [name for name in files if PurePosixPath(name).name in _COMPANIONS]
        if not found:
            raise MedrelError(
                f"{path} holds neither RxNorm's RXNCONSO.RRF nor Athena's CONCEPT.csv. Give the "
                "zip as it was downloaded, its unpacked folder, or a CSV of local names."
            )
        # The full RxNorm release has its prescribable subset in a deeper folder.
        found.sort(key=lambda name: name.count("/"))
        if len(found) > 1 and found[0].count("/") == found[1].count("/"):
            raise MedrelError(
                f"{path} holds several vocabularies, {files[found[0]]} and {files[found[1]]}. "
                "Name each one's own folder."
            )
        concepts = PurePosixPath(found[0])
        companion = _COMPANIONS[concepts.name]
        relations, synonyms = (
            files.get(str(concepts.with_name(name.upper()))) for name in (companion, _SYNONYMS)
        )
        if relations is None:
            raise MedrelError(f"{path} lacks {companion}, which leads from brands to ingredients.")
        return cls(path.resolve(), files[found[0]], relations, synonyms)

    @property
    def is_rxnorm(self) -> bool:
        return self.concepts.upper().endswith(CONCEPTS_RXNORM)

    def fingerprint(self) -> str:
        """Text that changes whenever the files do."""
        names = filter(None, (self.concepts, self.relations, self.synonyms))
        files = [self.root / name for name in names] if self.root.is_dir() else [self.root]
        return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    @contextmanager
    def open(self, name: str) -> Iterator[io.TextIOWrapper]:
        with failing_as(f"cannot read {name} in {self.root}"), ExitStack() as stack:
            if self.root.is_dir():
                file = stack.enter_context((self.root / name).open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self.root))
                file = stack.enter_context(archive.open(name))  # type: ignore[arg-type]
            yield io.TextIOWrapper(file, "utf-8-sig", newline="")


def _files_in(path: Path) -> list[str]:
    if path.is_dir():
        names = [
            file.relative_to(path).as_posix()
            for depth in range(_DEEPEST)
            for file in path.glob("*/" * depth + "*")
        ]
    else:
        with failing_as(f"{path} is not a whole zip file"), zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    return [name for name in names if not any(map(is_hidden, name.split("/")))]
