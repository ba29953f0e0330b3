"""Invented, model-labelled notes.

The starter model learned from `train`. It never saw `test`, in the style of a modern health record,
or `hospice`, in one service's own shorthand.
"""

from pathlib import Path

from medrel.document import Document
from medrel.formats import read_documents


def invented_notes(part: str) -> list[Document]:
    return list(read_documents(Path(__file__).with_name(f"{part}.jsonl")))
