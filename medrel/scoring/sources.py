"""Reading the two sides of a score from files."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats import read_documents

logger = logging.getLogger(__name__)


def read_gold(path: Path) -> list[Document]:
    gold = list(read_documents(path))
    if not gold:
        raise MedrelError(f"{path} holds no notes.")
    if not any(document.entities for document in gold):
        logger.warning("%s has no annotations, so every prediction is a false positive", path)
    return gold


def read_predictions(path: Path, gold: Sequence[Document]) -> Iterator[Document]:
    """Annotation files without notes take the gold text. An empty folder predicts nothing."""
    if path.is_dir() and not any(path.iterdir()):
        return iter(())
    return read_documents(path, texts={document.id: document.text for document in gold})
