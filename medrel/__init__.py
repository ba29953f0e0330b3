"""Find medications, their attributes, reasons and adverse events in clinical notes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError, NoteError

if TYPE_CHECKING:
    from medrel.extraction import Extractor

__version__ = "0.2.0"
__all__ = ["Document", "Entity", "Extractor", "MedrelError", "NoteError", "Relation"]

# Stock `from_pretrained` must know our model types, yet reading files must not import torch.
register_post_import_hook(
    lambda _: import_module("medrel.models.configs"), "transformers.models.auto.configuration_auto"
)


def __getattr__(name: str) -> Any:
    if name == "Extractor":
        return import_module("medrel.extraction").Extractor
    raise AttributeError(f"module 'medrel' has no attribute {name!r}")
