"""Reading the two sides of a score from files."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats import read_documents
from medrel.scoring.pairing import with_gold

logger = logging.getLogger(__name__)


def read_gold(path: Path) -> list[Document]:
    gold = list(read_documents(path))
    if not gold:
        raise MedrelError(f"{path} holds no notes.")
    if not any(document.entities for document in gold):
        logger.warning("%s has no annotations, so every prediction is a false positive", path)
    return gold


def read_predictions(
    path: Path, gold: Sequence[Document], only_gold: bool = False
) -> Iterator[Document]:
    """Read predictions, with `only_gold` just those for gold notes.

    Annotation files without notes take the gold text. An empty folder predicts nothing.
    """
    if path.is_dir() and not any(path.iterdir()):
        return iter(())
    texts = {document.id: document.text for document in gold}
    if not only_gold:
        return read_documents(path, texts=texts)
    unread: list[str] = []

    def pass_over(note_id: str, problem: str) -> None:
        """Skip a note that cannot be read, unless it has gold.

        Without gold, a bare annotation file has no text.
        """
        if note_id in texts:
            raise MedrelError(problem)
        unread.append(note_id)

    return with_gold(read_documents(path, texts=texts, on_bad_note=pass_over), gold, unread)
