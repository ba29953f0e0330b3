"""A long run: annotate into a journal, then write the output from it, resuming if need be."""

import csv
import errno
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import medrel
from medrel.errors import MedrelError
from medrel.extraction.chunks import chunks
from medrel.extraction.destination import Destination
from medrel.extraction.extractor import Extractor
from medrel.extraction.journal import Journal
from medrel.files import atomic_file, private_folder
from medrel.inputs.notes import Item, Source, printable
from medrel.outputs.table_files import as_inert_text
from medrel.outputs.writers import Output

_RESUME = "The same command resumes the run."


def run_batch(
    extractor: Extractor,
    models: str,
    source: Source,
    output: Output,
    dest: Destination,
    on_result: Callable[[Item, bool], None],
) -> None:
    """Call `on_result` once per note, saying whether an earlier attempt had done it.

    `models` is their fingerprint: results saved under another are not used.
    """
    private_folder(dest.work)
    with _storage_errors(dest), closing(Journal(dest.journal)) as journal:
        try:
            journal.use_models(models)
            remaining = journal.skip_done(source.items, lambda result: on_result(result, True))
            for chunk in chunks(remaining):
                for result in journal.append(chunk, extractor.annotate(chunk)):
                    on_result(result, False)
        except MedrelError:
            if not len(journal):
                journal.close()
                dest.remove_work()
            raise
        dest.clear_staging()
        output.write(journal.notes(), dest.staging / dest.path.name, dest.name)
        _write_report(journal, dest.staging / dest.errors.name)
        dest.publish()
    dest.remove_work()  # Only now: NFS and Windows cannot remove an open file's folder.


def models_fingerprint(*folders: Path | None) -> str:
    """A digest of the models' files, and of the release that runs them."""
    digest = hashlib.sha256(medrel.__version__.encode())
    for folder in folders:
        digest.update(b"\0")
        # Subfolders hold checkpoints and predictions, which a loaded model does not use.
        for path in sorted(folder.iterdir()) if folder else ():
            if path.is_file() and not path.name.startswith(".") and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _write_report(journal: Journal, path: Path) -> None:
    if next(journal.bad_notes(), None) is None:
        return
    with atomic_file(path) as file:
        writer = csv.writer(file)
        writer.writerow(("note_id", "error"))
        for bad in journal.bad_notes():
            writer.writerow(as_inert_text(printable(cell)) for cell in (bad.id or "", bad.message))


@contextmanager
def _storage_errors(dest: Destination) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise MedrelError(f"another run is writing {dest.name}") from None
        raise MedrelError(f"cannot save progress in {dest.work}: {error}. {_RESUME}") from None
    except sqlite3.DatabaseError:
        raise MedrelError(f"{dest.work} is damaged. Delete it to start again.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise MedrelError(f"cannot write {dest.name}: {error.strerror}. {_RESUME}") from None
