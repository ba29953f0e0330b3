"""From scored candidates to documents' relations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document, Relation
from medrel.inference.candidates import Candidates, gold_labels
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices

Probabilities = NDArray[np.float32]


def with_relations(
    documents: Sequence[Document],
    schema: Schema,
    candidates: Sequence[Candidates],
    probabilities: Probabilities,
    chosen: Flags,
) -> list[Document]:
    """The notes with their chosen candidates as relations. Forbidden types never pass.

    `probabilities` and `chosen` are [all notes' pairs, relation types].
    """
    names, linked, first = schema.relation_names, [], 0
    for document, pairs in zip(documents, candidates, strict=True):
        relations = tuple(
            Relation(
                type=names[column],
                head=document.entities[pairs.heads[row]].id,
                tail=document.entities[pairs.tails[row]].id,
                score=round(float(probabilities[first + row, column]), 6),
            )
            for row, column in np.argwhere(chosen[first : first + len(pairs)] & pairs.allowed)
        )
        linked.append(replace(document, relations=relations))
        first += len(pairs)
    return linked


def with_gold_relations(document: Document, schema: Schema, candidates: Candidates) -> Document:
    """The note with those of its relations that are among the candidates."""
    gold = gold_labels(document, candidates, schema)
    return with_relations([document], schema, [candidates], gold.astype(np.float32), gold)[0]


def choose_relations(probabilities: Probabilities, heads: Indices, threshold: float) -> Flags:
    """Which of [pairs, relation types] probabilities are reported as links.

    A head usually describes something, so its best link needs only half the threshold.
    """
    best_type = probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1])
    of_pair, of_head = probabilities.max(1), np.zeros(heads.max(initial=0) + 1, dtype=np.float32)
    np.maximum.at(of_head, heads, of_pair)
    linked = of_pair > np.where(of_pair == of_head[heads], threshold / 2, threshold)
    # A second type for the same pair must be likelier than not, or it is only a second guess.
    chosen: Flags = (best_type & linked[:, None]) | (probabilities > 0.5)
    return chosen
