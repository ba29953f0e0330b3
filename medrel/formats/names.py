"""The formats of annotated notes, by name."""

from typing import Literal

Format = Literal["brat", "made", "bioc", "jsonl", "label-studio", "doccano", "prodigy"]

DESCRIPTIONS: dict[Format, str] = {
    "brat": "brat (NAME.txt and NAME.ann)",
    "made": "MADE (corpus/NAME and annotations/NAME.bioc.xml)",
    "bioc": "BioC (.xml or .json, PubTator's included)",
    "label-studio": "Label Studio (its JSON export)",
    "doccano": "doccano (.jsonl)",
    "prodigy": "Prodigy (.jsonl)",
    "jsonl": "medrel's JSONL (.jsonl, a line with id, text and entities for each note)",
}
READ_FORMATS = tuple(DESCRIPTIONS)
"""Where a source holds several, the first is read."""
FORMATS = ("brat", "made", "bioc", "jsonl", "label-studio")
"""Those that can be written."""


def all_formats() -> str:
    return ", ".join(DESCRIPTIONS.values())
