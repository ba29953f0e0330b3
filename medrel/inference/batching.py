"""Grouping work by size, so that memory depends on the budget and not on the input."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batches_within(
    items: Iterable[Item], budget: int, size: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Consecutive items whose sizes add up to at most `budget`; a larger item goes alone."""
    batch: list[Item] = []
    total = 0
    for item in items:
        item_size = size(item)
        if batch and total + item_size > budget:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += item_size
    if batch:
        yield batch
