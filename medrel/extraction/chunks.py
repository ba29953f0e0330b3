"""Running components over a few notes at a time, so that a bad note spoils no other."""

from collections.abc import Iterable, Iterator, Sequence

from medrel.document import Document, check_note_size
from medrel.errors import MedrelError, NoteError
from medrel.inference.components import Component
from medrel.inputs.notes import BadNote, Item, is_unicode

CHUNK_CHARACTERS = 200_000
CHUNK_NOTES = 2_000
"""Enough to fill the models' batches, and little to hold in memory or lose to a kill."""


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Group the items. If their source fails, those that it gave before still come first."""
    chunk: list[Item] = []
    size = 0
    try:
        for item in items:
            chunk.append(item)
            size += len(item.text) if isinstance(item, Document) else 0
            if size >= CHUNK_CHARACTERS or len(chunk) >= CHUNK_NOTES:
                yield chunk
                chunk, size = [], 0
    except MedrelError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def annotate_chunk(components: Iterable[Component], items: Sequence[Item]) -> list[Item]:
    """One result for each item. A note that a component refuses becomes a `BadNote`."""
    results = [_screened(item) if isinstance(item, Document) else item for item in items]
    for component in components:
        notes = {n: item for n, item in enumerate(results) if isinstance(item, Document)}
        # Longest first, so that no core is left with a long note while the others wait.
        order = sorted(notes, key=lambda n: -len(notes[n].text))
        for n, result in zip(order, _apply(component, [notes[n] for n in order]), strict=True):
            results[n] = result
    return results


def _screened(note: Document) -> Item:
    try:
        check_note_size(note)
    except NoteError as error:
        return BadNote(note.id, str(error))
    if not is_unicode(note.text):
        return BadNote(note.id, f"note {note.id} holds lone surrogates, which are not text")
    return note


def _apply(component: Component, notes: list[Document]) -> list[Item]:
    """Annotate the notes together, halving the list to find any that the component refuses."""
    if not notes:
        return []
    try:
        documents = component.annotate(notes)
    except NoteError as error:
        if len(notes) == 1:
            return [BadNote(notes[0].id, str(error))]
        middle = len(notes) // 2
        return _apply(component, notes[:middle]) + _apply(component, notes[middle:])
    return list(documents)
