"""A list of components, run in order over notes."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from medrel.document import Document
from medrel.errors import MedrelError, NoteError
from medrel.extraction.batch import unless_all_fail
from medrel.extraction.chunks import annotate_chunk, chunks
from medrel.extraction.destination import Destination
from medrel.extraction.fit import check_components, check_mentions, finds_mentions, joined_schema
from medrel.extraction.journal import Journal
from medrel.extraction.language import warn_if_foreign
from medrel.extraction.models import ModelName, Models, is_for_english
from medrel.extraction.options import Keywords, ReadKeywords, read_options, split_options
from medrel.extraction.sources import NotesToRead, with_columns
from medrel.extraction.uncertainty import most_uncertain
from medrel.files import StrPath
from medrel.inference.components import Component
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import BadNote, Item, Source
from medrel.outputs.writers import format_of

if TYPE_CHECKING:
    import pyarrow as pa

Notes = StrPath | Iterable[str | Document] | Any
"""A path; a pandas, Polars or Arrow table or column; or any iterable of texts and documents."""
ErrorHandler = Callable[[BadNote], object]


class Extractor:
    """Finds the mentions in notes, sets their attributes and links them.

    Args:
        components: The steps, in order. What each needs must be set by one before it, except
            that the notes may bring the mentions.

    Attributes:
        components: As given.
        needs_mentions: Whether the notes must bring their mentions.
        schema: The labels that the components give together.
    """

    def __init__(self, *components: Component) -> None:
        self.components = components
        check_components(components)
        self.needs_mentions = not finds_mentions(components[0])
        self.schema = joined_schema(components)

    @classmethod
    def from_pretrained(
        cls,
        entity_model: ModelName = None,
        relation_model: ModelName = None,
        *,
        model: ModelName = None,
        starter_attributes: bool = True,
        device: str | None = None,
        hub_dir: str | Path | None = None,
    ) -> "Extractor":
        """Load models. Each is `starter`, a folder, or a `name` or `name@revision` in the hub.

        Args:
            entity_model: Finds the mentions.
            relation_model: Links them, or without `entity_model` those that the notes bring.
            model: Does every job, from the text alone. With no model named, it is the starter.
            starter_attributes: Whether the starter sets status and assertion if the others do not.
            device: Such as `cpu` or `cuda:1`. By default a GPU, if there is one.
            hub_dir: The local hub.
        """
        models = Models.find(entity_model, relation_model, model, starter_attributes, hub_dir)
        return cls(*models.load(device))

    def __call__(self, note: str | Document) -> Document:
        """Annotate one note: its text, or a `Document`. For many, `pipe` is faster."""
        if not isinstance(note, str | Document):
            raise MedrelError(
                f"a note is a str or a Document, not {type(note).__name__}. "
                "For several notes or a file, use pipe()."
            )
        (document,) = self.pipe([note])
        return document

    def pipe(
        self, notes: Notes, *, on_error: ErrorHandler | None = None, **options: Unpack[ReadKeywords]
    ) -> Iterator[Document]:
        """Annotate notes lazily and in order.

        Args:
            notes: A path, a table in memory, or texts and documents. Texts get the ids "1", "2"
                and so on.
            on_error: Is called with each bad note, and the others go on. Without it, a bad note
                raises `NoteError` when its turn comes.
            options: The command's input flags, such as `text_column`.
        """
        with self._to_read(notes, read_options(options)).open() as source:
            yield from _handled(self.results(source), on_error)

    def table(
        self, notes: Notes, *, on_error: ErrorHandler | None = None, **options: Unpack[Keywords]
    ) -> "pa.Table":
        """The medication table in memory, or with `per="patient"` the patient table.

        The arguments are as for `pipe`, and `options` also takes the command's output flags.
        """
        import pyarrow as pa

        reading, output = split_options("arrow", options)
        to_read = self._to_read(notes, reading)
        with to_read.open() as source:
            output = to_read.surveyed(with_columns(output, source), self.schema)
            batches = output.arrow_batches(_handled(self.results(source), on_error))
            return pa.Table.from_batches(batches, output.arrow_schema())

    def write(
        self,
        notes: Notes,
        out: StrPath,
        *,
        to: str | None = None,
        on_error: ErrorHandler | None = None,
        **options: Unpack[Keywords],
    ) -> int:
        """Write any of the command's outputs, and return the number of notes in it.

        `out` appears only when it is complete. `to` is its format, by default that of its
        extension. The other arguments are as for `table`.
        """
        reading, output = split_options(format_of(out, to), options)
        to_read, dest = self._to_read(notes, reading), Destination(out, output.format)
        with to_read.open() as source:
            if isinstance(notes, str | os.PathLike):
                dest.check_apart(notes, source.is_text_folder)
            dest.check_free()
            output = to_read.surveyed(with_columns(output, source), self.schema)
            results = unless_all_fail(self.results(source), dest)
            return output.write(_handled(results, on_error), out)

    def uncertain(
        self,
        notes: Notes,
        count: int,
        *,
        on_error: ErrorHandler | None = None,
        **options: Unpack[ReadKeywords],
    ) -> list[Document]:
        """The `count` notes most worth correcting, annotated, best first. See `pipe`."""
        return list(most_uncertain(self.pipe(notes, on_error=on_error, **options), count))

    def results(self, source: Source, journal: Journal | None = None) -> Iterator[Item]:
        """`annotate` all of a source, and complain if it does not suit the components."""
        items = source.items
        if self.needs_mentions:
            items = check_mentions(items, self.schema)
        return self.annotate(items, journal)

    def annotate(self, items: Iterable[Item], journal: Journal | None = None) -> Iterator[Item]:
        """One result for each item, in order: the one loop of Python, the command and Spark.

        A note that a component refuses becomes a `BadNote`. A `journal` supplies the results that
        it holds, and saves the others.
        """
        if any(map(is_for_english, self.components)):
            items = warn_if_foreign(items)
        annotate = partial(annotate_chunk, self.components)
        for chunk in chunks(items):
            yield from annotate(chunk) if journal is None else journal.results(chunk, annotate)

    def _to_read(self, notes: Notes, options: ReadOptions) -> NotesToRead:
        return NotesToRead(notes, options, self.needs_mentions)


def _handled(results: Iterable[Item], on_error: ErrorHandler | None) -> Iterator[Document]:
    for result in results:
        if isinstance(result, Document):
            yield result
        elif on_error is None:
            raise NoteError(result.message)
        else:
            on_error(result)
