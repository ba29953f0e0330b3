"""Choosing the notes that are most worth correcting."""

import heapq
from collections.abc import Iterable, Iterator
from math import sqrt
from typing import NamedTuple

from medrel.document import Document
from medrel.errors import MedrelError

DOUBTFUL = 0.9
"""The probability below which a finding counts when two notes' doubts are compared."""
WORDS_PER_FINDING = 25
"""Reading this many words is taken to cost as much as checking one finding."""


class _Candidate(NamedTuple):
    """Sorts from the least worth correcting to the most."""

    is_new: bool
    worth: float
    earliness: int
    doubts: int
    note: Document


def most_uncertain(notes: Iterable[Document], count: int) -> Iterator[Document]:
    """The `count` notes most worth correcting, best first. Only those are held in memory.

    A note whose doubts are those of one already chosen, as when text is copied forward, comes after
    all that have doubts of their own.
    """
    if count < 1:
        raise MedrelError(f"the number of uncertain notes must be at least 1, not {count}")
    chosen: list[_Candidate] = []
    held: set[int] = set()
    for position, note in enumerate(notes):
        findings = list(_findings(note))
        doubts = frozenset(what for what, chance in findings if chance < DOUBTFUL)
        key = hash(doubts)
        is_new = bool(doubts) and key not in held
        candidate = _Candidate(is_new, _worth(note, findings), -position, key, note)
        heapq.heappush(chosen, candidate)
        if is_new:
            held.add(key)
        if len(chosen) > count and (dropped := heapq.heappop(chosen)).is_new:
            held.remove(dropped.doubts)
    for candidate in sorted(chosen, reverse=True):
        yield candidate.note


def _worth(note: Document, findings: list[tuple[tuple[str, ...], float]]) -> float:
    """Expected errors over the root of the effort, so that length alone does not decide."""
    effort = 1 + len(findings) + len(note.text.split()) / WORDS_PER_FINDING
    return sum(1 - chance for _, chance in findings) / sqrt(effort)


def _findings(note: Document) -> Iterator[tuple[tuple[str, ...], float]]:
    """Each scored mention, attribute and link, in words, with its probability."""
    words = {entity.id: note.text_of(entity).lower() for entity in note.entities}
    for entity in note.entities:
        if entity.score is not None:
            yield (entity.type, words[entity.id]), entity.score
        for name, chance in entity.attribute_scores.items():
            yield (name, words[entity.id]), chance
    for link in note.relations:
        if link.score is not None:
            yield (link.type, words[link.head], words[link.tail]), link.score
