"""Reading a stream of notes twice without holding it in memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from medrel.document import Document


class Spool:
    """Notes saved in a temporary file, which can be read again, by one reader at a time.

    The private file has no name, so nothing else can write to it and it outlives no kill.
    """

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = documents
        self._count = 0

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        for document in self._documents:
            pickle.dump(document, self._file)
            self._count += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Document]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


def rereadable(notes: Iterable[Document]) -> AbstractContextManager[Spool | list[Document]]:
    """Give the notes in a form that can be read more than once."""
    return nullcontext(notes) if isinstance(notes, Spool | list) else Spool(notes)
