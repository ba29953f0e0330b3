"""Tagging tokens for each entity type on its own, so that types may overlap."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from medrel.document import Document
from medrel.inference.mentions import Run
from medrel.models.labels import LabelAxes, output_axes, several_each
from medrel.text.tokens import Indices

# A token is outside, first or later in a mention; a fourth output says whether it is the last.
_OUTSIDE, _FIRST, _LATER, _LAST = range(4)
IGNORED = -100


def tag_head(hidden_size: int, types: int) -> nn.Sequential:
    """Turns [tokens, hidden] vectors into [tokens, types, 4] logits."""
    output = nn.Linear(hidden_size, types * 4)
    with torch.no_grad():
        output.bias.view(types, 4)[:, _OUTSIDE] = 4.0
    return nn.Sequential(nn.Dropout(0.1), output, nn.Unflatten(1, (types, 4)))


def tag_axes(head: str, types: Sequence[str]) -> LabelAxes:
    """The label axes of the `tag_head` with this name."""
    return output_axes(f"{head}.1", several_each(types, 4), None)


def every_run(document: Document, offsets: Indices, types: Sequence[str]) -> Iterator[Run]:
    """The tokens of each fragment of each mention, whether or not tags can express it."""
    starts, ends = np.ascontiguousarray(offsets.T)
    for entity in document.entities:
        for start, end in entity.spans if entity.type in types else ():
            first, last = ends.searchsorted(start, "right"), starts.searchsorted(end)
            yield Run(int(first), int(last), types.index(entity.type))


def gold_tags(
    tokens: int, types: int, runs: Iterable[Run], ignored: Iterable[Run] = ()
) -> NDArray[np.int8]:
    """[tokens, types, 2]: each token's place in a mention, and whether the mention ends there.

    The tokens of `ignored` runs add no loss, unless they are also in `runs`.
    """
    tags = np.zeros((tokens, types, 2), dtype=np.int8)
    for run in ignored:
        tags[run.first : run.last, run.type, 0] = IGNORED
    for run in runs:
        tags[run.first : run.last, run.type, 0] = _LATER
        tags[run.first, run.type, 0] = _FIRST
        tags[run.last - 1, run.type, 1] = True
    return tags


def tag_loss(logits: Tensor, tags: Tensor) -> Tensor:
    """The summed loss of [tokens, types, 4] logits against the `gold_tags`."""
    places, lasts = tags.unbind(2)
    place_loss = nn.functional.cross_entropy(
        logits[..., :_LAST].flatten(0, 1), places.flatten(), reduction="sum"
    )
    return place_loss + nn.functional.binary_cross_entropy_with_logits(
        logits[..., _LAST], lasts.float(), weight=places > _OUTSIDE, reduction="sum"
    )


def tag_probabilities(logits: Tensor) -> Tensor:
    """[tokens, types, 3]: that a mention starts here, that it covers this, and that it ends."""
    places = logits[..., :_LAST].softmax(2)
    parts = [places[..., _FIRST], 1 - places[..., _OUTSIDE], logits[..., _LAST].sigmoid()]
    return torch.stack(parts, dim=2)
