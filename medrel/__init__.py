"""Find medications, their attributes, reasons and adverse events in clinical notes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError, NoteError

if TYPE_CHECKING:
    from medrel.extraction import Extractor

__version__ = "0.3.0"
__all__ = ["Document", "Entity", "Extractor", "MedrelError", "NoteError", "Relation"]


def __getattr__(name: str) -> Any:
    if name == "Extractor":
        return import_module("medrel.extraction").Extractor
    raise AttributeError(f"module 'medrel' has no attribute {name!r}")


def _review_page(document: Document) -> str:
    """Show a note in Jupyter. It is attached here, so that the data depends on no output."""
    return str(import_module("medrel.outputs.review").inline_html(document))


Document._repr_html_ = _review_page  # type: ignore[attr-defined]
