"""Find medications, their attributes, reasons and adverse events in clinical notes."""

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError

__version__ = "0.1.0"
__all__ = ["Document", "Entity", "MedrelError", "Relation"]
