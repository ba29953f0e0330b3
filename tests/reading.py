"""Saving a source of notes and reading it back."""

import json

import pytest

from medrel import Document, MedrelError
from medrel.inputs.columns import ReadOptions
from medrel.inputs.notes import BadNote
from medrel.inputs.sources import open_source

NOTES = [("007", 'Café: aspirin, "81 mg"\r\ndaily'), ("1e3", " rash")]
CSV = 'note_id,note_text\n007,"Café: aspirin, ""81 mg""\r\ndaily"\n1e3, rash\n'
JSONL = "".join(json.dumps({"note_id": id, "note_text": text}) + "\n" for id, text in NOTES)


def read(path, entities=False, **options):
    with open_source(path, ReadOptions(**options), entities) as source:
        return list(source.items)


def texts(items):
    return [(item.id, item.text) for item in items if isinstance(item, Document)]


def messages(items):
    return [item.message for item in items if isinstance(item, BadNote)]


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(source, **options):
    """The notes given before the reading stopped, and why it did."""
    items = []
    with pytest.raises(MedrelError) as error, open_source(source, ReadOptions(**options)) as opened:
        for item in opened.items:
            items.append(item)
    return texts(items), str(error.value)
