"""The interface that every trained model offers."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from medrel.document import Document
from medrel.schema import Schema


@runtime_checkable
class Annotator(Protocol):
    @property
    def schema(self) -> Schema:
        """An entity model finds its `entity_types`; a relation model, its `relation_types`."""

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        """Return the documents, in order, with this model's scored annotations.

        An entity model replaces the entities and clears the relations. A relation model keeps
        the entities and replaces the relations. Batches are filled across the documents. A
        document past `medrel.document` raises `NoteError`.
        """
