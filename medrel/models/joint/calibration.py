"""Fitting a joint model's probabilities and its screen's threshold on validation notes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from medrel.document import Document
from medrel.inference.components import ATTRIBUTES, LINKS
from medrel.inference.joint.annotator import JointAnnotator, passages
from medrel.inference.joint.decoding import (
    Scores,
    attribute_columns,
    attribute_key,
    link_key,
    mention_key,
    softmax,
)
from medrel.inference.joint.mentions import Floats
from medrel.inference.joint.notes import PreparedNote
from medrel.models.calibration import fit_calibration
from medrel.models.joint.examples import LabelledNote, labelled_notes
from medrel.schema import Schema
from medrel.text.tokens import Indices

_ANCHORS_TO_FIT = 300
_MISSED_ANCHORS = 0.001
"""The share of anchors that may go unread."""
_THRESHOLDS = [half / 2 for half in range(-4, -13, -1)]
"""A higher one would skip little more text, and lose links."""
_SHARPNESS_PRIOR = 10.0


def screen_threshold(annotator: JointAnnotator, documents: Sequence[Document]) -> float | None:
    """The highest threshold that loses almost no anchor. With too few to tell, the present one."""
    settings, screened = annotator.settings, []
    for document in documents:
        note = PreparedNote.of(document, annotator.tokenizer)
        anchors = [e for e in document.entities if e.type == settings.schema.anchor]
        if anchors and len(note):
            screened.append((note, annotator.screen(note), note.token_spans(anchors)[:, 0]))
    count = sum(len(starts) for *_, starts in screened)
    if settings.context is None or count < _ANCHORS_TO_FIT:
        return settings.screen_threshold
    for threshold in _THRESHOLDS:
        unread = sum(
            np.sum(~passages(note, logits, threshold, settings.context)[starts])
            for note, logits, starts in screened
        )
        if unread <= _MISSED_ANCHORS * count:
            return threshold
    return None


def logistic_weights(
    annotator: JointAnnotator, documents: Sequence[Document]
) -> dict[str, list[float]]:
    """`JointSettings.calibration`. A finding is right if it overlaps a gold one of its type."""
    schema, given = annotator.schema, annotator.only(ATTRIBUTES, LINKS)
    notes = [
        PreparedNote.of(document.for_training(), annotator.tokenizer) for document in documents
    ]
    seen: dict[str, list[tuple[Floats, NDArray]]] = defaultdict(list)
    for labelled in labelled_notes(notes, schema):
        for model in (annotator, given):
            if scores := model.score(labelled.note.document):
                for key, evidence, truth in _outcomes(scores, labelled, schema):
                    seen[key].append((evidence, truth))
    weights = {}
    for key, parts in seen.items():
        evidence, truth = map(np.concatenate, zip(*parts, strict=True))
        fit = fit_calibration if truth.dtype == np.bool_ else _fit_sharpness
        if len(truth):  # A label that these notes lack keeps the weights that it has.
            weights[key] = fit(evidence, truth)
    return weights


def _outcomes(
    scores: Scores, labelled: LabelledNote, schema: Schema
) -> Iterator[tuple[str, Floats, NDArray]]:
    """Each label's key, its evidence in this note, and the truth."""
    mentions = scores.mentions
    if scores.given is None:
        meets = np.column_stack([mentions.meets(labelled.mentions), np.ones(len(mentions), bool)])
        rows = np.where(meets[:, :-1].any(1), meets.argmax(1), -1)
        evidence = scores.mention_evidence()
        for number, name in enumerate(schema.entity_types):
            own = (mentions.types == number) & labelled.known_types[number]
            yield mention_key(name), evidence[own], rows[own] >= 0
    else:
        rows = np.arange(len(mentions))
        for number, columns in enumerate(attribute_columns(schema)):
            known = labelled.values[:, number] >= 0
            key = attribute_key(schema.attributes[number].name)
            yield key, scores.attribute_logits[known, columns], labelled.values[known, number]
    gold, counted = labelled.link_targets(rows, scores.pairs)
    evidence = scores.link_evidence()
    for number, name in enumerate(schema.relation_names):
        own = counted[:, number]
        yield link_key(name, scores.given is not None), evidence[own, number], gold[own, number]


def _fit_sharpness(logits: Floats, gold: Indices) -> list[float]:
    """Temperature scaling: the factor on an attribute's logits. With little evidence it is 1."""

    def loss(factor: float) -> float:
        chances = softmax(factor * logits)[np.arange(len(gold)), gold]
        return float(_SHARPNESS_PRIOR * (factor - 1) ** 2 / 2 - np.log(chances + 1e-12).sum())

    return [round(float(minimize_scalar(loss, bounds=(0.2, 3)).x), 4)]
