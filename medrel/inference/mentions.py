"""Between a note's mentions and the runs of tokens that a tagger labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medrel.document import Document, Entity
from medrel.text.tokens import Indices
from medrel.text.words import inside_words


class Run(NamedTuple):
    """Tokens `first` up to, but not including, `last`."""

    first: int
    last: int
    type: int
    score: float = 1.0


def gold_runs(
    document: Document, offsets: Indices, types: Sequence[str], *, types_overlap: bool
) -> list[Run]:
    """The mentions that tags can express: unbroken ones, and the longest where they collide."""
    starts, ends = np.ascontiguousarray(offsets.T)
    runs = []
    for entity in document.entities:
        if entity.type in types and is_unbroken(document, entity):
            first = int(np.searchsorted(ends, entity.start, side="right"))
            last = int(np.searchsorted(starts, entity.end, side="left"))
            if first < last:
                runs.append(Run(first, last, types.index(entity.type)))
    runs.sort(key=lambda run: run.first - run.last)
    return without_collisions(runs, types_overlap=types_overlap)


def without_collisions(runs: Iterable[Run], *, types_overlap: bool) -> list[Run]:
    """Keep each run that shares no token with one kept before it."""
    taken: set[tuple[int, int]] = set()
    kept = []
    for run in runs:
        layer = run.type if types_overlap else 0
        cells = [(layer, token) for token in range(run.first, run.last)]
        if taken.isdisjoint(cells):
            taken.update(cells)
            kept.append(run)
    return kept


def with_mentions(
    document: Document, offsets: Indices, types: Sequence[str], runs: Iterable[Run]
) -> Document:
    """The note with a mention for each run, widened to whole words and numbers.

    Runs of one type that then overlap become one mention.
    """
    text = document.text
    cuts = np.flatnonzero(~inside_words(text))
    entities: list[Entity] = []
    latest: dict[int, int] = {}
    for run in sorted(runs):
        start, end = int(offsets[run.first, 0]), int(offsets[run.last - 1, 1])
        words = text[start:end]
        start, end = end - len(words.lstrip()), start + len(words.rstrip())
        if start >= end:
            continue
        start = int(cuts[cuts.searchsorted(start, "right") - 1])
        end, score = int(cuts[cuts.searchsorted(end)]), round(run.score, 6)
        if run.type in latest and start < (before := entities[latest[run.type]]).end:
            span, score = (before.start, max(end, before.end)), max(score, before.score or 0)
            entities[latest[run.type]] = replace(before, spans=(span,), score=score)
        else:
            latest[run.type] = len(entities)
            entities.append(
                Entity(f"T{len(entities) + 1}", types[run.type], ((start, end),), score)
            )
    return replace(document, entities=tuple(entities), relations=())


def is_unbroken(document: Document, entity: Entity) -> bool:
    spans = sorted(entity.spans)
    gaps = (document.text[before[1] : after[0]] for before, after in pairwise(spans))
    return not any(gap.strip() for gap in gaps)
