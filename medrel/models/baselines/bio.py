"""Sentences of words with BIO tags, to and from the runs of words that mentions cover."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from medrel.document import Document
from medrel.inference.mentions import Run
from medrel.models.tag_head import IGNORED
from medrel.text.tokens import Indices
from medrel.text.windows import Breaks
from medrel.text.words import Words

_LONGEST_SENTENCE = 120


@dataclass(frozen=True)
class Sentence:
    """A sentence's words and their tags."""

    words: list[str]
    tags: Indices
    """0 is O; the entity type numbered `t` begins with `2t + 1` and goes on with `2t + 2`."""

    def __len__(self) -> int:
        return len(self.words)


def tagged_sentences(
    document: Document, words: Words, runs: Iterable[Run], ignored: Iterable[Run] = ()
) -> Iterator[Sentence]:
    """A note's sentences. The words of `ignored` runs have no tag, unless they are in `runs`."""
    tags = np.zeros(len(words.spellings), dtype=np.int64)
    for run in ignored:
        tags[run.first : run.last] = IGNORED
    for run in runs:
        tags[run.first : run.last] = 2 * run.type + 2
        tags[run.first] = 2 * run.type + 1
    breaks = Breaks.of(document.text, words.offsets[:, 0])
    for start, end in pairwise(breaks.sentences.tolist()):
        for first, last in breaks.windows(start, end, lambda: _LONGEST_SENTENCE):
            yield Sentence(words.spellings[first:last], tags[first:last])


def runs_of(tagged: Iterable[tuple[int, float]]) -> list[Run]:
    """The mentions in each word's tag and probability. Each is as probable as its weakest tag."""
    runs: list[Run] = []
    for word, (tag, chance) in enumerate(tagged):
        if tag == 0:
            continue
        entity_type, goes_on = divmod(tag - 1, 2)
        if goes_on and runs and (runs[-1].last, runs[-1].type) == (word, entity_type):
            runs[-1] = runs[-1]._replace(last=word + 1, score=min(runs[-1].score, chance))
        else:
            runs.append(Run(word, word + 1, entity_type, min(chance, 1.0)))
    return runs
