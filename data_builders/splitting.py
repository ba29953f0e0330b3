"""Taking validation notes out of the training part, and warning of what leaks between parts."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from operator import attrgetter

import numpy as np

from data_builders.corpus import NOTE_SPLITS, Notes
from medrel.document import Document
from medrel.inputs.columns import person_and_date

logger = logging.getLogger(__name__)


def split_notes(
    parts: Notes, validation_share: float, seed: int, person_column: str | None = None
) -> Notes:
    """Order each part by id, and take validation notes out of train unless there are some.

    A patient's notes stay together. `person_column` is the key of `meta` that names the patient;
    by default it is one of the usual names.
    """
    notes = {name: sorted(part, key=attrgetter("id")) for name, part in parts.items()}
    train = notes["train"]
    if not notes.get("validation") and len(train) > 1:
        patients: dict[Hashable, list[int]] = defaultdict(list)
        for at, note in enumerate(train):
            patients[_patient_of(note, person_column) or at].append(at)
        if len(patients) == 1:
            logger.warning("All training notes are one patient's, so none is held out to validate.")
        count = max(1, round(validation_share * len(train)))
        held_out = _draw(list(patients.values()), count, seed) if len(patients) > 1 else set()
        notes["train"] = [note for at, note in enumerate(train) if at not in held_out]
        notes["validation"] = [note for at, note in enumerate(train) if at in held_out]
    return {name: notes[name] for name in NOTE_SPLITS if notes.get(name)}


def _draw(groups: Sequence[list[int]], count: int, seed: int) -> set[int]:
    """Whole groups in random order, each if that comes nearer to `count`, and at least one."""
    shuffled = [groups[at] for at in np.random.default_rng(seed).permutation(len(groups))]
    drawn: set[int] = set()
    for group in shuffled:
        if len(group) < 2 * (count - len(drawn)):
            drawn.update(group)
    return drawn or set(min(shuffled, key=len))


def _patient_of(note: Document, person_column: str | None) -> str | None:
    """A note's patient as text, since one file may hold both 12 and "12"."""
    key = person_column if person_column in note.meta else _usual_column(tuple(note.meta))
    value = note.meta[key] if key else None
    if isinstance(value, float):  # pandas makes floats of a column with gaps, and NaN of those
        value = None if np.isnan(value) else str(value).removesuffix(".0")
    return None if value is None else str(value).strip() or None


@lru_cache(maxsize=64)
def _usual_column(names: tuple[str, ...]) -> str | None:
    return person_and_date(names)[0]


def warn_of_leaks(parts: Notes, person_column: str | None = None) -> None:
    """Warn of held-out notes that share their text or their patient with a training note."""
    texts = {note.text for note in parts["train"] if note.text.strip()}
    patients = {_patient_of(note, person_column) for note in parts["train"]} - {None}
    for name in NOTE_SPLITS[1:]:
        part = parts.get(name, ())
        leaks = {
            "text": [note.id for note in part if note.text in texts],
            "patient": [note.id for note in part if _patient_of(note, person_column) in patients],
        }
        for shared, ids in leaks.items():
            if ids:
                logger.warning(
                    "%d %s notes (the first is %s) have the same %s as a training note, which "
                    "flatters their scores.",
                    *(len(ids), name, ids[0], shared),
                )
