"""What all models share: the `Component` interface on top of `PreTrainedModel`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from medrel.document import Document, check_note_size
from medrel.inference.batching import batches_within
from medrel.inference.components import LINKS, MENTIONS, Component
from medrel.models.quiet import quiet_transformers
from medrel.schema import Schema
from medrel.text.clean import clean_note, restore_note

_CHARACTERS_AT_ONCE = 1_000_000


class NoteModel(PreTrainedModel):
    """A model that annotates notes.

    `forward` takes what `collate` makes and gives the loss; `annotate` predicts. Subclasses
    implement `_annotate` and `_best_possible`, which get the notes' clean views.
    """

    accepts_loss_kwargs = False
    cleans_notes_itself: ClassVar[bool] = False
    """Whether those two get the notes as they are, in place of their clean views."""
    why_impossible: ClassVar[str]
    """Which gold annotations `best_possible` lacks, for reports."""

    @cached_property
    def schema(self) -> Schema:
        return Schema.from_dict(self.config.schema)

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({MENTIONS}) - self.sets

    @property
    def sets(self) -> frozenset[str]:
        return frozenset({MENTIONS if self.config.task == "entities" else LINKS})

    @property
    def architecture(self) -> str:
        return str(self.config.model_type).removeprefix("medrel-")

    def deployed(self) -> Component:
        """The model as extraction would run it, with all its jobs."""
        return self

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        for document in documents:
            check_note_size(document)
        self.eval()
        with torch.no_grad():
            return [
                annotated
                for batch in batches_within(documents, _CHARACTERS_AT_ONCE, lambda d: len(d.text))
                for annotated in self._through_clean_views(self._annotate, batch)
            ]

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        raise NotImplementedError

    def best_possible(self, documents: Sequence[Document]) -> list[Document]:
        """The notes with only those gold annotations that this model is able to give."""
        return self._through_clean_views(self._best_possible, documents)

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        raise NotImplementedError

    def _through_clean_views(
        self, work: Callable[[Sequence[Document]], list[Document]], documents: Sequence[Document]
    ) -> list[Document]:
        if self.cleans_notes_itself:
            return work(documents)
        results = work([clean_note(document) for document in documents])
        return [restore_note(*pair) for pair in zip(results, documents, strict=True)]

    def calibrate(self, documents: Sequence[Document]) -> None:
        """Adjust the probabilities on validation notes, for the models that do so."""

    def finish_training(self, validation: Sequence[Document]) -> None:
        """Make a model that has taken its last step ready to save."""
        if validation:
            self.calibrate(validation)

    def collate(self, examples: Sequence[Any]) -> dict[str, Tensor]:
        """One training batch, as the arguments of `forward`."""
        raise NotImplementedError

    def learning_rate_of(self, parameter_name: str, learning_rate: float) -> float:
        """A weight's own rate, given the run's."""
        return learning_rate

    def on_device(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        device = self.device
        return {name: tensor.to(device) for name, tensor in batch.items()}

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        with quiet_transformers():
            super().save_pretrained(*args, **kwargs)

    def _init_weights(self, module: nn.Module) -> None:
        """Do nothing, so that new layers keep the values that their constructors gave them."""
