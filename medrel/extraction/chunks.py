"""Running models over a few notes at a time, so that a bad note spoils no other."""

from collections.abc import Iterable, Iterator, Sequence

from medrel.document import Document, check_note_size
from medrel.errors import NoteError
from medrel.inference.components import Component
from medrel.inputs.notes import BadNote, Item, is_unicode

CHUNK_CHARACTERS = 200_000
CHUNK_NOTES = 2_000
"""Enough to fill the models' batches, and little to hold in memory or lose to a kill."""


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item.text) if isinstance(item, Document) else 0
        if size >= CHUNK_CHARACTERS or len(chunk) >= CHUNK_NOTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def annotate_chunk(models: Iterable[Component], items: Sequence[Item]) -> list[Item]:
    results = [_screened(item) for item in items]
    for model in models:
        notes = {n: item for n, item in enumerate(results) if isinstance(item, Document)}
        for n, result in zip(notes, _apply(model, list(notes.values())), strict=True):
            results[n] = result
    return results


def _screened(item: Item) -> Item:
    if isinstance(item, BadNote):
        return item
    document = item
    try:
        check_note_size(document)
    except NoteError as error:
        return BadNote(document.id, str(error))
    if not is_unicode(document.text):
        return BadNote(document.id, f"note {document.id} holds lone surrogates, which are not text")
    return item


def _apply(model: Component, notes: list[Document]) -> list[Item]:
    """Annotate the notes together, halving the list to find any that the model refuses."""
    if not notes:
        return []
    try:
        documents = model.annotate(notes)
    except NoteError as error:
        if len(notes) == 1:
            return [BadNote(notes[0].id, str(error))]
        middle = len(notes) // 2
        return _apply(model, notes[:middle]) + _apply(model, notes[middle:])
    return list(documents)
