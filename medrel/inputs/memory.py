"""Notes that a caller already has in Python: a table, or texts and documents."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from medrel.document import Document, check_document
from medrel.errors import MedrelError, NoteError
from medrel.inputs.columns import ReadOptions, kept_columns
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item, Source
from medrel.inputs.tables.reader import kept_types, table_source


def memory_source(notes: Any, options: ReadOptions, entities: bool) -> Source:
    """The notes in a pandas, Polars or Arrow table or column, or in any iterable."""
    if hasattr(notes, "collect_schema") and hasattr(notes, "collect"):  # Polars' LazyFrame
        notes = notes.collect()
    is_pandas = hasattr(notes, "iloc") and not any(isinstance(n, Document) for n in notes[:1])
    has_columns = hasattr(notes, "columns") or hasattr(notes, "schema")
    if not (is_pandas or has_columns or isinstance(notes, Mapping)):
        if isinstance(notes, bytes | Document) or not isinstance(notes, Iterable):
            kind = type(notes).__name__
            raise MedrelError(f"notes are a path, a table or an iterable, not {kind}")
        if hasattr(notes, "to_pylist"):  # An Arrow array yields scalars of its own.
            notes = (scalar.as_py() for scalar in notes)
        return _iterable_source(iter(notes), options, entities)
    if entities:
        raise MedrelError(f"a table {NO_ENTITIES}")
    from medrel.inputs.tables.frames import arrow_table, pandas_table

    if is_pandas:
        return table_source(*pandas_table(notes, options))
    is_dict = isinstance(notes, dict) and all(isinstance(v, list) for v in notes.values())
    if not is_dict and not hasattr(notes, "__arrow_c_stream__"):
        raise MedrelError(
            f"this {type(notes).__name__} cannot be read as a table. Pass a pandas, Polars or "
            "Arrow table, a dict of columns, or the texts themselves."
        )
    return table_source(arrow_table(notes, options), options)


def with_meta(notes: Iterator[Item], options: ReadOptions, where: str) -> Source:
    """Documents whose `meta` has their columns. The first one shows which there are."""
    first = list(islice(notes, 1))
    names = [name for note in first if isinstance(note, Document) for name in note.meta]
    if not names or options.text_column or options.id_column:
        options.refuse_columns(where)
        return Source(chain(first, notes))
    kept, person, date = kept_columns(names, options, where)
    absent = dict.fromkeys(kept)
    items = (
        note if isinstance(note, BadNote) else replace(note, meta={**absent, **note.meta})
        for note in chain(first, notes)
    )
    return Source(items, kept_types(kept, {}), person_column=person, date_column=date)


def _iterable_source(notes: Iterator[object], options: ReadOptions, entities: bool) -> Source:
    items = (_as_item(note, number, entities) for number, note in enumerate(notes, 1))
    return with_meta(items, options, "a list of notes")


def _as_item(note: object, number: int, entities: bool) -> Item:
    if isinstance(note, Document):
        return _own_document(note, entities)
    if not isinstance(note, str):
        kind = type(note).__name__
        return BadNote(str(number), f"note {number} is of type {kind}, not str or Document")
    if entities:
        raise MedrelError(f"plain text {NO_ENTITIES}")
    return Document(str(number), note)


def _own_document(given: Document, keeps_entities: bool) -> Item:
    """A caller's document, checked, without the annotations that the models replace."""
    entities = given.entities if keeps_entities else ()
    try:
        check_document(Document(given.id, given.text, entities))
    except NoteError as error:
        return BadNote(given.id, str(error))
    entities = tuple(replace(e, spans=tuple((a, b) for a, b in e.spans)) for e in entities)
    return Document(given.id, given.text, entities, meta=given.meta)
