"""Carrying trained weights over to a model with more labels, by the labels' names."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from torch import Tensor

SILENT_BIAS = -5.0
"""The logit at which a new relation type or attribute value starts: too low to be given."""


@dataclass(frozen=True)
class LabelAxis:
    """The axis of a weight that has an entry for each label.

    Attributes:
        labels: What each entry stands for, in order.
        axis: Which axis it is.
        start: The value of a new label's entries. None keeps the layer's own initial values.
    """

    labels: Sequence[Hashable]
    axis: int = 0
    start: float | None = None


LabelAxes = dict[str, LabelAxis]
"""By the name of the weight."""


def output_axes(layer: str, labels: Sequence[Hashable], bias: float | None) -> LabelAxes:
    """The axes of a linear layer with an output for each label. A new one starts as its bias."""
    return {
        f"{layer}.weight": LabelAxis(labels, start=0.0),
        f"{layer}.bias": LabelAxis(labels, start=bias),
    }


def several_each(names: Sequence[str], entries: int) -> list[Hashable]:
    """The labels of an axis with `entries` consecutive entries for each name."""
    return list(product(names, range(entries)))


def carried_weights(
    old: Mapping[str, Tensor], old_axes: LabelAxes, new: Mapping[str, Tensor], new_axes: LabelAxes
) -> dict[str, Tensor]:
    """The `old` weights in the shapes of the `new`, whose labels include all the old ones."""
    weights = dict(old)
    for name, own in new_axes.items():
        if list(own.labels) == list(old_axes[name].labels):
            continue
        weights[name] = new[name].clone()
        if own.start is not None:
            weights[name].fill_(own.start)
        for place, label in enumerate(old_axes[name].labels):
            entry = weights[name].select(own.axis, own.labels.index(label))
            entry.copy_(old[name].select(own.axis, place))
    return weights
