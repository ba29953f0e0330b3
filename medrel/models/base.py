"""What all models share: the `Component` interface on top of `PreTrainedModel`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from medrel.document import Document, check_note_size
from medrel.inference.batching import batches_within
from medrel.inference.components import LINKS, MENTIONS
from medrel.models.quiet import quiet_transformers
from medrel.schema import Schema

_CHARACTERS_AT_ONCE = 1_000_000


class NoteModel(PreTrainedModel):
    """`forward` takes what `collate` makes and gives the loss; `annotate` predicts."""

    accepts_loss_kwargs = False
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

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        for document in documents:
            check_note_size(document)
        self.eval()
        with torch.no_grad():
            return [
                annotated
                for batch in batches_within(documents, _CHARACTERS_AT_ONCE, lambda d: len(d.text))
                for annotated in self._annotate(batch)
            ]

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        raise NotImplementedError

    def best_possible(self, documents: Sequence[Document]) -> list[Document]:
        """The notes with only those gold annotations that this model is able to give."""
        raise NotImplementedError

    def calibrate(self, documents: Sequence[Document]) -> None:
        """Adjust the probabilities on validation notes, for the models that do so."""

    def finish_training(self, validation: Sequence[Document]) -> None:
        """Make a model that has taken its last step ready to save."""
        if validation:
            self.calibrate(validation)

    def collate(self, examples: Sequence[Any]) -> dict[str, Tensor]:
        raise NotImplementedError

    def learning_rate_of(self, parameter_name: str, learning_rate: float) -> float:
        return learning_rate

    def on_device(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        device = self.device
        return {name: tensor.to(device) for name, tensor in batch.items()}

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        with quiet_transformers():
            super().save_pretrained(*args, **kwargs)

    def _init_weights(self, module: nn.Module) -> None:
        """New layers keep the values that their constructors gave them."""
