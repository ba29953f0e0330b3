"""The largest notes that the models accept, far above any real one."""

from medrel.document import Document
from medrel.errors import NoteError

MAX_NOTE_CHARACTERS = 2_000_000
MAX_CANDIDATES = 2_000_000


def check_note_size(document: Document) -> None:
    if len(document.text) > MAX_NOTE_CHARACTERS:
        raise NoteError(
            f"note {document.id} has {len(document.text):,} characters; "
            f"the limit is {MAX_NOTE_CHARACTERS:,}. Split it into shorter notes."
        )


def check_candidate_count(document: Document, count: int) -> None:
    if count > MAX_CANDIDATES:
        raise NoteError(
            f"note {document.id} has more than {MAX_CANDIDATES:,} candidate pairs, which is "
            "the limit. Split it into shorter notes."
        )
