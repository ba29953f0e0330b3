"""Where a run's output goes, and what it may not replace."""

import os
import shutil
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import StrPath, check_not_source
from medrel.inputs.text_files import WORK_SUFFIX
from medrel.outputs.writers import FOLDER_FORMATS


class Destination:
    """Until a run is complete, all that it writes is in the `work` folder beside its output."""

    def __init__(self, dest: StrPath, format: str) -> None:
        self.name, self.format = os.fspath(dest), format
        self.path = Path(dest).resolve()
        if self.name == "-" or not self.path.name:
            raise MedrelError("--out needs the name of a file or folder")
        self.work = self.path.with_name(self.path.name + WORK_SUFFIX)
        self.errors = self.path.with_name(f"{self.path.name}.errors.csv")
        self.journal = self.work / "journal.sqlite"
        self.staging = self.work / "staging"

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
        if self.work.exists() and not self.journal.exists() and any(self.work.iterdir()):
            raise MedrelError(f"{self.work} is in the way: a run keeps its progress there")
        path = self.path
        if not Path(self.name).exists():
            return
        if self.format not in FOLDER_FORMATS:
            if not path.is_file():
                raise MedrelError(f"{self.name} is not a regular file; {self.format} output is one")
        elif not path.is_dir():
            raise MedrelError(f"{self.name} is a file; {self.format} output is a folder")
        elif any(path.iterdir()):
            raise MedrelError(
                f"{self.name} is not empty, and new files must not mix with or replace what it "
                "holds. Remove it or name another folder."
            )
        elif path == Path.cwd() or path.is_mount():
            raise MedrelError(f"{self.name} cannot be filled in one step. Name a folder inside it.")

    def clear_staging(self) -> None:
        if self.staging.exists():
            shutil.rmtree(self.staging)

    def publish(self) -> None:
        """Move the staged report and output into place. The output appears last, and whole."""
        self.check_free()
        if (report := self.staging / self.errors.name).exists():
            report.replace(self.errors)
        else:
            self.errors.unlink(missing_ok=True)
        (self.staging / self.path.name).replace(self.path)

    def remove_work(self) -> None:
        self.clear_staging()  # First, so that a kill leaves nothing here without a journal.
        shutil.rmtree(self.work)
