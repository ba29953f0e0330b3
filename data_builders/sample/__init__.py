"""Invented, model-labelled notes that stand in for MADE and n2c2. Both share one copy."""

import re
from importlib.resources import files
from typing import NamedTuple

from data_builders.sample.markup import parse_note
from medrel.document import Document
from medrel.schema import MADE, N2C2, Schema

_TEST_EVERY = 5
_NOTE_HEADER = re.compile(r"^=== (\d+)\n", re.MULTILINE)


class _Projection(NamedTuple):
    schema: Schema
    note_id: str
    entity_types: dict[str, str | None]


_SHARED_TYPES = {
    "Drug": "Drug",
    "Route": "Route",
    "Freq": "Frequency",
    "Dur": "Duration",
    "ADE": "ADE",
}
_PROJECTIONS = {
    "made": _Projection(
        MADE,
        "{}_1",
        {
            **_SHARED_TYPES,
            "Str": "Dose",
            "Qty": "Dose",
            "Form": None,
            "Why": "Indication",
            "Sign": "SSLIF",
            "Sev": "Severity",
        },
    ),
    "n2c2": _Projection(
        N2C2,
        "{}",
        {
            **_SHARED_TYPES,
            "Str": "Strength",
            "Qty": "Dosage",
            "Form": "Form",
            "Why": "Reason",
            "Sign": None,
            "Sev": None,
        },
    ),
}


def load_sample(corpus: str) -> dict[str, list[Document]]:
    """The "train" and "test" notes, with the labels and ids of "made" or "n2c2"."""
    schema, note_id, entity_types = _PROJECTIONS[corpus]
    splits: dict[str, list[Document]] = {"train": [], "test": []}
    for number, marked in _marked_notes():
        split = "train" if number % _TEST_EVERY else "test"
        splits[split].append(parse_note(note_id.format(number), marked, entity_types, schema))
    return splits


def _marked_notes() -> list[tuple[int, str]]:
    notes = []
    for file in files(__name__).iterdir():
        if file.name.endswith(".txt"):
            _, *parts = _NOTE_HEADER.split(file.read_text(encoding="utf-8"))
            for number, marked in zip(parts[::2], parts[1::2], strict=True):
                notes.append((int(number), marked.rstrip() + "\n"))
    return sorted(notes)
