"""Pairing each gold note with its predictions."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import TypeVar

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.scoring.items import Items, items_of

logger = logging.getLogger(__name__)

Note = TypeVar("Note")
_IDS_SHOWN = 5


def pair_by_id(
    gold: Iterable[tuple[str, Note]], predicted: Iterable[tuple[str, Note]]
) -> Iterator[tuple[Note, Note | None]]:
    """Each gold note once, with None where it has no predictions."""
    waiting: dict[str, Note] = {}
    for note_id, note in gold:
        if note_id in waiting:
            raise MedrelError(f"two gold notes have the id {note_id}.")
        waiting[note_id] = note
    ids = dict.fromkeys(waiting)
    for note_id, note in predicted:
        if note_id not in ids:
            raise MedrelError(
                f"there are predictions for note {note_id}, but no gold note has that id "
                f"(gold has: {_some(ids)}). `medrel score --only_gold` leaves such notes out."
            )
        if note_id not in waiting:
            raise MedrelError(f"note {note_id} is predicted twice.")
        yield waiting.pop(note_id), note
    if waiting:
        logger.warning(
            "%s of %s gold notes have no predictions, so their annotations count as misses: %s",
            *(len(waiting), len(ids), _some(waiting)),
        )
    yield from ((note, None) for note in waiting.values())


def pair_documents(
    gold: Iterable[Document], predicted: Iterable[Document]
) -> Iterator[tuple[str, Items, Items]]:
    """Each gold note's id, annotations and predictions."""
    for note, guess in pair_by_id(((d.id, d) for d in gold), ((d.id, d) for d in predicted)):
        expected, found = items_of(note), Items()
        if guess is not None:
            found = items_of(guess)
            _check_same_text(note, guess)
        yield note.id, expected, found


def with_gold(
    predicted: Iterable[Document], gold: Iterable[Document], unread: Iterable[str] = ()
) -> Iterator[Document]:
    """The predictions for notes that have gold. The others are counted in a warning.

    `unread` has, once `predicted` is exhausted, the ids of others that a reader passed over.
    """
    ids = {document.id: None for document in gold}
    others: dict[str, None] = {}
    kept = 0
    for document in predicted:
        if document.id in ids:
            kept += 1
            yield document
        else:
            others[document.id] = None
    others.update(dict.fromkeys(unread))
    if others and not kept:
        raise MedrelError(
            f"no predicted note has gold (predicted: {_some(others)}; gold: {_some(ids)})."
        )
    if others:
        logger.warning(
            "%s of %s predicted notes have no gold, and are not scored: %s",
            *(len(others), len(others) + kept, _some(others)),
        )


def _check_same_text(gold: Document, predicted: Document) -> None:
    # Whitespace at the end moves no offset, and editors often add or remove it.
    if gold.text.rstrip() == predicted.text.rstrip():
        return
    pairs = enumerate(zip_longest(gold.text, predicted.text))
    offset = next(offset for offset, (one, other) in pairs if one != other)
    first, second = (d.text.removeprefix("\ufeff").split() for d in (gold, predicted))
    cause = " in line endings, spacing or a byte-order mark" if first == second else ""
    raise MedrelError(
        f"note {gold.id}: the predictions' text differs from the gold text{cause}, from character "
        f"{offset} on, so their offsets cannot be compared."
    )


def _some(ids: Mapping[str, object]) -> str:
    return ", ".join(list(ids)[:_IDS_SHOWN]) + (", ..." if len(ids) > _IDS_SHOWN else "") or "none"
