"""The starter's training corpus: varied copies of each note, more of those that teach more."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from medrel.document import Document
from medrel.models.joint.examples import CORPUS_KEY
from starter_recipe import corpora
from starter_recipe.long_lists import long_list
from starter_recipe.variation import Variation

_COPIES = {
    "mts": 6,
    "primock": 7,
    "invented": 9,
    "vaers": 2,
    "phaedra": 3,
    "maccrobat": 3,
    "phee": 2,
}
_COPIES_WITHOUT_FINDINGS = 2
"""For a public note with no reason and no event."""
_LONG_LISTS = 250
_VALIDATION_ONE_IN = 14


def training_and_validation(
    folder: Path, vocabulary: Path, scale: float, seed: int
) -> tuple[list[Document], list[Document]]:
    """`scale` multiplies the number of copies, and so the length of training."""
    notes = corpora.clinical_notes(folder)
    training = [note for note in notes if not _is_held_out(note)]
    vary = Variation(training, vocabulary, seed)
    literature = [
        replace(document, meta={CORPUS_KEY: _source(document)})
        for document in (
            *corpora.phaedra(folder / "phaedra/train"),
            *corpora.maccrobat(folder / "maccrobat/train"),
            *corpora.phee(folder / "phee/events.jsonl"),
        )
    ]
    copies = [copy for note in training + literature for copy in _copies(note, vary, scale)]
    drugs = [vary.drugs[0], *[vary.drugs[1]] * 3]
    copies += [long_list(f"list-{n}", drugs, vary.random) for n in range(int(_LONG_LISTS * scale))]
    return copies, list(filter(_is_held_out, notes))


def _copies(note: Document, vary: Variation, scale: float) -> Iterator[Document]:
    source = _source(note)
    count = _COPIES[source]
    if source == "mts" and not any(e.type in ("Reason", "ADE") for e in note.entities):
        count = _COPIES_WITHOUT_FINDINGS
    for number in range(int(count * scale + vary.random.random())):
        yield replace(vary(note) if number else note, id=f"{note.id}/{number}")


def _is_held_out(note: Document) -> bool:
    """Vaccine reports are left out: their many repeated events would skew the calibration."""
    draw = int.from_bytes(sha256(note.id.encode()).digest())
    return draw % _VALIDATION_ONE_IN == 0 and _source(note) != "vaers"


def _source(note: Document) -> str:
    return note.id.partition("-")[0]
