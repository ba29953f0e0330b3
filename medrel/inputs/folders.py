"""Sorting a folder's files into notes, tables and the rest."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import is_hidden, visible_files
from medrel.inputs.tables.detection import kind_by_name
from medrel.inputs.text_files import WORK_SUFFIX, suffix_of

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = ("", ".txt", ".text")
MARKUP_SUFFIXES = (".rtf", ".html", ".htm")
"""These are notes in a folder that has no plain text."""
_MARKER = re.compile(
    r"(?:^|/)(?:_SUCCESS|_(?:common_)?metadata|_(?:started|committed)_\w+|~\$[^/]+)$|_\$folder\$$"
)
"""What Spark, Hadoop and Excel leave beside their files."""
_ABOUT = re.compile(r"(?:^|/)(?:readme|licen[cs]e|copying|sha\d+sums|manifest)(?:\.txt)?$", re.I)


@dataclass(frozen=True)
class Folder:
    """The files of a folder of notes, by kind.

    Files are sorted paths from `root`, since strings take far less memory than `Path`s.
    """

    root: Path
    name: str
    """What messages call it, which differs from `root` for an archive."""
    files: list[str]
    texts: list[str]
    """Those named like text files. They may still be the parts of a table."""
    tables: list[str]
    """Those named like tables."""

    @classmethod
    def of(cls, root: Path, name: str) -> "Folder":
        if (root / "_delta_log").is_dir() or (root / ".hoodie").is_dir():
            raise MedrelError(
                f"{name} is a Delta or Hudi table, whose files also hold deleted rows. "
                "Export it as Parquet, or read it in Spark."
            )
        files = sorted(f for f in visible_files(root, _holds_no_notes) if not _MARKER.search(f))
        texts = [file for file in files if suffix_of(file) in TEXT_SUFFIXES]
        others = [file for file in files if suffix_of(file) not in TEXT_SUFFIXES]
        if others:  # Beside an export or a corpus, a README is no note.
            texts = [file for file in texts if not _ABOUT.search(file)]
        tables = [file for file in others if kind_by_name(file) or suffix_of(file) == ".gz"]
        tables = [file for file in tables if not file.endswith((".errors.csv", ".tar.gz"))]
        if not texts and not tables:
            texts = [file for file in others if suffix_of(file) in MARKUP_SUFFIXES]
        return cls(root, name, files, texts, tables)

    def parts(self) -> list[str]:
        """The files of an export. Names that start with `_` are its writer's own, at any depth."""
        files = sorted(self.texts + self.tables)
        return [f for f in files if "/_" not in f"/{f}" and (self.root / f).stat().st_size]

    def warn_of_others(self, read: Sequence[str]) -> None:
        if len(read) < len(self.files):
            others = described(set(self.files).difference(read))
            logger.warning("%s: reading %s and leaving out %s", self.name, described(read), others)


def described(files: Sequence[str] | set[str]) -> str:
    suffixes = sorted({suffix_of(file) or "no extension" for file in files})
    return f"{len(files):,} file{'s' * (len(files) != 1)} ({', '.join(suffixes[:5])})"


def _holds_no_notes(folder: str) -> bool:
    is_work = folder.endswith((f".csv{WORK_SUFFIX}", f".parquet{WORK_SUFFIX}"))
    return is_hidden(folder) or is_work or folder == "_temporary"
