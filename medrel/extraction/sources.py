"""Opening a run's notes, and checking its output against them before any model runs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.extraction.fit import check_mentions
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import Item, Source, printable
from medrel.inputs.sources import STDIN, open_source
from medrel.outputs.output import Output
from medrel.schema import Schema

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class NotesToRead:
    """A run's notes, and how to read them."""

    notes: Any
    """A path, a table in memory, or an iterable of texts and documents."""
    options: ReadOptions
    with_mentions: bool
    """Whether they must bring their own mentions."""

    @contextmanager
    def open(self) -> Iterator[Source]:
        """Open the notes, and say which columns are read."""
        notes = self.notes
        if isinstance(notes, str) and notes != STDIN and not os.path.lexists(notes):
            # It may be a note, so the message does not quote it.
            raise MedrelError(
                "a str given in place of a list of notes must be a path, and this one does not "
                "exist. For one note's text, call the extractor itself."
            )
        with open_source(notes, self.options, self.with_mentions) as source:
            if source.described:
                logger.info("%s", printable(source.described))
            yield source

    def surveyed(self, output: Output, schema: Schema) -> Output:
        """`output`, checked, for the labels of `schema` and any others that the notes bring.

        Notes that can be read twice are read through first, if they might otherwise fail the run
        only at its end: for lack of mentions to link, or of a patient or date.
        """
        if self.with_mentions and self._can_be_read_twice():
            with self._first_pass() as items:
                own = Schema.infer(_documents(check_mentions(items, schema)))
            schema = schema.extended(replace(own, relation_types=(), anchor=None, drug=None))
        output = replace(output, schema=schema)
        output.check()
        if output.needs_patients and self._can_be_read_twice():
            with self._first_pass() as items:
                output = output.check_notes(_documents(items))
        return output

    def _can_be_read_twice(self) -> bool:
        notes = self.notes
        if isinstance(notes, str | os.PathLike):
            name = os.fspath(notes)
            is_stream = name in (STDIN, "/dev/stdin") or name.startswith("/dev/fd/")
            return not is_stream and (Path(name).is_file() or Path(name).is_dir())
        return isinstance(notes, list | tuple) or hasattr(notes, "shape")

    @contextmanager
    def _first_pass(self) -> Iterator[Iterator[Item]]:
        """The items, without the warnings that the run itself is about to give."""
        package = logging.getLogger("medrel")
        level = package.level
        package.setLevel(logging.ERROR)
        try:
            with open_source(self.notes, self.options, self.with_mentions) as source:
                yield source.items
        finally:
            package.setLevel(level)


def with_columns(output: Output, source: Source) -> Output:
    """`output`, checked, with the source's kept columns."""
    person, date = source.person_column, source.date_column
    output = replace(output, kept=source.kept, person_column=person, date_column=date)
    output.check()
    return output


def _documents(items: Iterator[Item]) -> Iterator[Document]:
    return (item for item in items if isinstance(item, Document))
