"""The interface that every step of an extraction offers."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from medrel.document import Document
from medrel.schema import Schema

MENTIONS, ATTRIBUTES, LINKS = "mentions", "attributes", "links"


@runtime_checkable
class Component(Protocol):
    """A trained model, or any other step that annotates notes."""

    @property
    def schema(self) -> Schema:
        """The labels that it gives."""

    @property
    def needs(self) -> frozenset[str]:
        """What a note must have already: some of `MENTIONS`, `ATTRIBUTES` and `LINKS`."""

    @property
    def sets(self) -> frozenset[str]:
        """What it gives a note."""

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        """Return the documents, in order, with what it sets replaced by its scored annotations.

        New mentions clear the links. A document past the limits in `medrel.document` raises
        `NoteError`.
        """
