"""Where a run's output goes, what it may not replace, and how it gets there whole."""

import errno
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from medrel.errors import MedrelError
from medrel.extraction.journal import RESUME, Journal
from medrel.files import (
    StrPath,
    check_folder_free,
    check_not_source,
    merge_folder,
    private_folder,
    replace_folder,
)
from medrel.inputs.text_files import WORK_SUFFIX
from medrel.outputs.writers import OUTPUT_FORMATS

logger = logging.getLogger(__name__)


class Destination:
    """An output. Until it is complete, all that a run writes is in the private folder `work`.

    That folder has a fixed name, so the next run finds and removes what a killed one left.

    Args:
        dest: The output's path, as the user gave it.
        format: Its name in `OUTPUT_FORMATS`.
    """

    def __init__(self, dest: StrPath, format: str) -> None:
        self.name, self.format = os.fspath(dest), OUTPUT_FORMATS[format]
        self.path = path = Path(dest).resolve()
        if self.name == "-" or not path.name:
            raise MedrelError("--out needs the name of a file or folder")
        # These are filled in place: neither may be renamed, and a mount's parent is another disk.
        # Path.is_mount fails on Windows before Python 3.12.
        if (
            self.format.is_folder
            and path.is_dir()
            and (path == Path.cwd() or os.path.ismount(path))
        ):
            self.work, self.errors = path / WORK_SUFFIX, path / "errors.csv"
        else:
            self.work = path.with_name(path.name + WORK_SUFFIX)
            self.errors = path.with_name(f"{path.name}.errors.csv")
        self._journal, self._staging = self.work / "journal.sqlite", self.work / "staging"
        self.staged = self._staging / path.name
        """Where the output is written."""
        self.staged_errors = self._staging / f"{path.name}.errors.csv"

    def check_apart(self, source: StrPath, is_text_folder: bool = False) -> None:
        """Refuse to replace an input, or to become part of one."""
        origin = Path(source).resolve()
        if origin.is_dir() and origin in self.path.parents:
            # A table among text files is not read as a note. Anything else could be.
            if is_text_folder and self.path.suffix.lower() in (".csv", ".parquet"):
                return
            raise MedrelError(f"{self.name} is inside the input {source}. Name another output.")
        for target in (self.name, self.errors, self.work):
            check_not_source(target, source)

    def check_free(self) -> None:
        """Refuse to replace anything but an earlier file or an empty folder."""
        if self.work.exists() and not self._journal.exists() and any(self.work.iterdir()):
            raise MedrelError(f"{self.work} is in the way: a run keeps its progress there")
        if self.format.is_folder:
            check_folder_free(self.name)
        elif Path(self.name).exists() and not self.path.is_file():
            raise MedrelError(
                f"{self.name} is not a regular file; {self.format.name} output is one"
            )

    @contextmanager
    def writing(self, models: str) -> Iterator[Journal]:
        """Lock the output while the caller writes `staged`, then move that into place.

        After a failure, only the journal stays, and only if it holds results. `models` is their
        fingerprint.
        """
        private_folder(self.work)
        journal, is_done = Journal(self._journal, self.name), False
        try:
            with closing(journal):
                try:
                    self._clear_staging()
                    journal.use_models(models)
                    yield journal
                    self._publish()
                    is_done = True
                finally:
                    self._clear_staging()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise MedrelError(f"cannot write {self.name}: {error.strerror}. {RESUME}") from error
        finally:
            if is_done or journal.is_empty:
                shutil.rmtree(self.work)  # Only now: NFS and Windows cannot remove an open file.
            else:
                logger.info("The finished notes are saved in %s, for the next attempt.", self.work)

    def _clear_staging(self) -> None:
        if self._staging.exists():
            shutil.rmtree(self._staging)

    def _publish(self) -> None:
        """Move the report of bad notes into place, and then the output."""
        self.check_free()
        if self.staged_errors.exists():
            self.staged_errors.replace(self.errors)
        else:
            self.errors.unlink(missing_ok=True)
        if not self.format.is_folder:
            self.staged.replace(self.path)
        elif self.path.is_dir() and any(self.path.iterdir()):  # Hidden files, or `work`.
            merge_folder(self.staged, self.path)
        else:
            replace_folder(self.staged, self.path)
