"""Writing a run's results as they come, with a report of its bad notes."""

import csv
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.extraction.destination import Destination
from medrel.files import atomic_file
from medrel.inputs.notes import BadNote, Item, printable
from medrel.outputs.table_files import as_inert_text


def good_notes(results: Iterable[Item], dest: Destination) -> Generator[Document]:
    """The annotated notes among `results`. The others are listed in the staged report."""
    with ExitStack() as stack:
        report = None
        for result in results:
            if isinstance(result, Document):
                yield result
                continue
            if report is None:
                report = csv.writer(stack.enter_context(atomic_file(dest.staged_errors)))
                report.writerow(("note_id", "error"))
            cells = (result.id or "", result.message)
            report.writerow(as_inert_text(printable(cell)) for cell in cells)


def unless_all_fail(results: Iterable[Item], dest: Destination | None) -> Iterator[Item]:
    """Pass `results` on, and fail at their end if an output of them would only mislead."""
    done = with_text = bad = 0
    for result in results:
        if isinstance(result, BadNote):
            bad += 1
        else:
            done += 1
            with_text += bool(result.text.strip())
        yield result
    earlier = f" {dest.name} stays as it was." if dest and dest.path.is_file() else ""
    if bad and (not done or (earlier and not with_text)):
        raise MedrelError(f"every note{' with text' if done else ''} failed.{earlier}")
    if earlier and not done:
        raise MedrelError(f"the source has no notes.{earlier} Remove it to get an empty one.")
