"""An entity model and a relation model, run in sequence over notes."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from medrel.document import Document, check_document
from medrel.errors import MedrelError, NoteError
from medrel.extraction.chunks import annotate_chunk, chunks
from medrel.extraction.fit import check_entities, check_types
from medrel.inference.components import Component
from medrel.inference.loading import load_model
from medrel.inputs.columns import DEFAULT_ENCODING, ReadOptions
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item, Source
from medrel.inputs.sources import open_source
from medrel.outputs.medications import MedicationTable
from medrel.outputs.table_records import arrow_batches, arrow_schema
from medrel.schema import Schema

Notes = Iterable[str | Document] | str | os.PathLike[str]
ErrorHandler = Callable[[BadNote], object]


class Extractor:
    """Finds the mentions in notes, and links them. Either model may be absent."""

    def __init__(
        self, entity_model: Component | None = None, relation_model: Component | None = None
    ) -> None:
        self.entity_model, self.relation_model = entity_model, relation_model
        self.schema: Schema
        if relation_model is not None:
            self.schema = relation_model.schema
            if entity_model is not None:
                check_types(entity_model.schema.entity_types, self.schema, "the entity model")
        elif entity_model is not None:
            self.schema = replace(entity_model.schema, relation_types=())
        else:
            raise MedrelError("give an entity model, a relation model or both")

    @classmethod
    def from_pretrained(
        cls,
        entity_model: str | Path | None = None,
        relation_model: str | Path | None = None,
        *,
        device: str | None = None,
        hub_dir: str | Path | None = None,
    ) -> "Extractor":
        """Each model is a folder, or a `name` or `name@revision` in the local hub."""
        entities = relations = None
        if entity_model is not None:
            entities = load_model(entity_model, "entities", device=device, hub_dir=hub_dir)
        if relation_model is not None:
            relations = load_model(relation_model, "relations", device=device, hub_dir=hub_dir)
        return cls(entities, relations)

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
        self,
        notes: Notes,
        *,
        text_column: str | None = None,
        id_column: str | None = None,
        encoding: str = DEFAULT_ENCODING,
        on_error: ErrorHandler | None = None,
    ) -> Iterator[Document]:
        """Annotate texts, documents, or the notes at a path, lazily and in order.

        Texts get the ids "1", "2" and so on. A bad note raises `NoteError` when its turn comes,
        unless `on_error` is given: then that is called with it, and the others go on.
        """
        with self._open(notes, ReadOptions(text_column, id_column, (), encoding)) as source:
            yield from self._good_notes(source, on_error)

    def table(
        self,
        notes: Notes,
        *,
        text_column: str | None = None,
        id_column: str | None = None,
        keep_columns: Sequence[str] = (),
        encoding: str = DEFAULT_ENCODING,
        anchor: str | None = None,
        on_error: ErrorHandler | None = None,
    ) -> pa.Table:
        """The medication table of `notes`, which are as for `pipe`, in memory."""
        table = MedicationTable(self.schema, anchor)
        options = ReadOptions(text_column, id_column, keep_columns, encoding)
        with self._open(notes, options) as source:
            batches = arrow_batches(self._good_notes(source, on_error), table, source.kept)
            return pa.Table.from_batches(batches, arrow_schema(table, source.kept))

    def checked(self, source: Source) -> Source:
        """`source`, made to complain if it is to supply the entities and has none to link."""
        if self.entity_model is not None:
            return source
        return replace(source, items=check_entities(source.items, self.schema))

    def annotate(self, items: Sequence[Item]) -> list[Item]:
        """One result for each item of a chunk. A note that a model refuses becomes a `BadNote`."""
        models = (self.entity_model, self.relation_model)
        return annotate_chunk((model for model in models if model is not None), items)

    def _good_notes(self, source: Source, on_error: ErrorHandler | None) -> Iterator[Document]:
        for chunk in chunks(source.items):
            for result in self.annotate(chunk):
                if isinstance(result, Document):
                    yield result
                elif on_error is None:
                    raise NoteError(result.message)
                else:
                    on_error(result)

    @contextmanager
    def _open(self, notes: Notes, options: ReadOptions) -> Iterator[Source]:
        if isinstance(notes, str) and notes != "-" and not os.path.lexists(notes):
            # It may be a note, so the message does not quote it.
            raise MedrelError(
                "a str given in place of a list of notes must be a path, and this one does not "
                "exist. For one note's text, call the extractor itself."
            )
        if isinstance(notes, str | os.PathLike):
            with open_source(notes, options, entities=self.entity_model is None) as source:
                yield self.checked(source)
        elif options.names_columns or hasattr(notes, "columns") or isinstance(notes, dict):
            # Iterating over a DataFrame would annotate its column names.
            raise MedrelError("columns are read from a path. Otherwise, pass the texts themselves.")
        else:
            yield Source(self._as_item(note, number) for number, note in enumerate(notes, 1))

    def _as_item(self, note: object, number: int) -> Item:
        if isinstance(note, Document):
            return self._own_document(note)
        if not isinstance(note, str):
            kind = type(note).__name__
            return BadNote(str(number), f"note {number} is of type {kind}, not str or Document")
        if self.entity_model is None:
            raise MedrelError(f"plain text {NO_ENTITIES}")
        return Document(str(number), note)

    def _own_document(self, given: Document) -> Item:
        """A caller's document, checked, without the annotations that the models replace."""
        entities = given.entities if self.entity_model is None else ()
        try:
            check_document(Document(given.id, given.text, entities))
        except NoteError as error:
            return BadNote(given.id, str(error))
        entities = tuple(replace(e, spans=tuple((a, b) for a, b in e.spans)) for e in entities)
        return Document(given.id, given.text, entities, meta=given.meta)
