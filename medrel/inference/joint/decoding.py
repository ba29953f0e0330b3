"""From the joint network's scores to calibrated annotations.

Each label's probability is a logistic function of a few pieces of evidence. Its weights are fitted
on validation notes; with none, the first piece of evidence passes through unchanged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from medrel.document import Document, Entity, Relation
from medrel.inference.candidates import Candidates
from medrel.inference.joint.mentions import Floats, Mentions
from medrel.inference.joint.notes import PreparedNote
from medrel.inference.joint.settings import JointSettings
from medrel.inference.relations import choose_relations
from medrel.schema import Schema
from medrel.text.tokens import Flags

_LIMIT = 1e-4


@dataclass(frozen=True)
class Scores:
    """What the network says of one note."""

    note: PreparedNote
    mentions: Mentions
    given: Sequence[Entity] | None
    """The entities behind `mentions`, if the model did not find them itself."""
    pairs: Candidates
    attribute_logits: Floats
    """[mentions, the values of all attributes]"""
    link_logits: Floats
    """[pairs, relation types]"""

    def link_evidence(self) -> Floats:
        """[pairs, relation types, evidence]"""
        if self.given is not None:
            return self.link_logits[..., None]
        head, tail = (self.mentions.chances[m, :1] for m in (self.pairs.heads, self.pairs.tails))
        together = _logit(self._raw_links * head * tail)
        parts = np.broadcast_arrays(together, _logit(self._raw_links), _logit(head))
        return np.stack(parts, axis=2)

    def mention_evidence(self) -> Floats:
        """[mentions, evidence]: the tagger's two probabilities, and the mention's best link."""
        best = np.zeros(len(self.mentions), dtype=np.float32)
        np.maximum.at(best, self.pairs.heads, self._raw_links.max(1, initial=0))
        return _logit(np.column_stack([self.mentions.chances, best]))

    @cached_property
    def _raw_links(self) -> Floats:
        return _sigmoid(self.link_logits) * self.pairs.allowed


def link_key(name: str, given: bool) -> str:
    return f"{'link between given mentions' if given else 'link'}: {name}"


def mention_key(name: str) -> str:
    return f"mention: {name}"


def attribute_key(name: str) -> str:
    return f"attribute: {name}"


def attribute_columns(schema: Schema) -> list[slice]:
    """Where each attribute's values stand among the attribute logits."""
    edges = accumulate((len(attribute.values) for attribute in schema.attributes), initial=0)
    return [slice(*edge) for edge in pairwise(edges)]


def found_annotations(scores: Scores, settings: JointSettings) -> Document:
    """The note with the model's own mentions. A confident link keeps a doubtful mention."""
    mentions, pairs, types = scores.mentions, scores.pairs, settings.schema.entity_types
    links = _link_probabilities(scores, settings)
    chosen = (links > settings.threshold) & _without_second_guesses(scores, links)
    evidence = scores.mention_evidence()
    weights = _weights(settings.calibration, [mention_key(name) for name in types], evidence)
    chances = _logistic(evidence, weights[mentions.types])
    kept = chances > 0.5
    rows = chosen.any(1)
    for ends in (pairs.heads[rows], pairs.tails[rows]):
        kept[ends] = True
        np.maximum.at(chances, ends, links[rows].max(1, initial=0))
    entities = {
        row: Entity(
            f"T{number}",
            types[mentions.types[row]],
            (scores.note.character_span(mentions.starts[row], mentions.ends[row]),),
            round(float(chances[row]), 6),
        )
        for number, row in enumerate(np.flatnonzero(kept).tolist(), 1)
    }
    return replace(
        scores.note.document,
        entities=tuple(_with_attributes(entities, scores, settings)),
        relations=_relations(entities, pairs, links, chosen, settings.schema),
    )


def given_attributes(scores: Scores, settings: JointSettings) -> list[Entity]:
    return _with_attributes(dict(enumerate(scores.given or ())), scores, settings)


def given_links(scores: Scores, settings: JointSettings) -> tuple[Relation, ...]:
    if not len(scores.pairs):
        return ()
    links = _link_probabilities(scores, settings)
    chosen = choose_relations(links, scores.pairs.heads, settings.threshold)
    entities = dict(enumerate(scores.given or ()))
    return _relations(entities, scores.pairs, links, chosen, settings.schema)


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(1, keepdims=True))
    shares: Floats = raised / raised.sum(1, keepdims=True)
    return shares


def _link_probabilities(scores: Scores, settings: JointSettings) -> Floats:
    keys = [link_key(name, scores.given is not None) for name in settings.schema.relation_names]
    evidence = scores.link_evidence()
    return (
        _logistic(evidence, _weights(settings.calibration, keys, evidence)) * scores.pairs.allowed
    )


def _without_second_guesses(scores: Scores, links: Floats) -> Flags:
    """The same words have one role for one drug, such as its reason or its event: the likeliest."""
    mentions, pairs = scores.mentions, scores.pairs
    keys = mentions.starts[pairs.heads] * len(mentions) + pairs.tails
    groups = np.unique(keys, return_inverse=True)[1]
    best = np.zeros(len(pairs), dtype=links.dtype)
    np.maximum.at(best, groups, links.max(1, initial=0))
    is_best = links == best[groups, None]
    # One pair of mentions may still have two relations, if each is likelier than not.
    allowed: Flags = is_best | (is_best.any(1, keepdims=True) & (links > 0.5))
    return allowed


def _with_attributes(
    entities: Mapping[int, Entity], scores: Scores, settings: JointSettings
) -> list[Entity]:
    updated, schema = dict(entities), settings.schema
    for attribute, columns in zip(schema.attributes, attribute_columns(schema), strict=True):
        (sharpness,) = settings.calibration.get(attribute_key(attribute.name), (1.0,))
        shares = softmax(sharpness * scores.attribute_logits[:, columns])
        values, chances = shares.argmax(1).tolist(), shares.max(1).tolist()
        for row, entity in updated.items():
            if entity.type in attribute.entity_types:
                name = attribute.name
                updated[row] = replace(
                    entity,
                    attributes={**entity.attributes, name: attribute.values[values[row]]},
                    attribute_scores={**entity.attribute_scores, name: round(chances[row], 6)},
                )
    return list(updated.values())


def _relations(
    entities: Mapping[int, Entity], pairs: Candidates, links: Floats, chosen: Flags, schema: Schema
) -> tuple[Relation, ...]:
    names = schema.relation_names
    return tuple(
        Relation(
            names[column],
            entities[pairs.heads[row]].id,
            entities[pairs.tails[row]].id,
            round(float(links[row, column]), 6),
        )
        for row, column in np.argwhere(chosen & pairs.allowed).tolist()
    )


def _weights(
    calibration: Mapping[str, Sequence[float]], keys: Sequence[str], evidence: Floats
) -> NDArray:
    """[keys, evidence + 1]: the weights and then the intercept."""
    unchanged = [1.0] + [0.0] * evidence.shape[-1]
    return np.array([calibration.get(key, unchanged) for key in keys]).reshape(-1, len(unchanged))


def _logistic(evidence: Floats, weights: NDArray) -> Floats:
    return _sigmoid((evidence * weights[:, :-1]).sum(-1) + weights[:, -1])


def _sigmoid(logits: NDArray) -> Floats:
    chances: Floats = (1 + np.tanh(logits / 2)) / 2
    return chances


def _logit(chances: NDArray) -> Floats:
    chances = chances.clip(_LIMIT, 1 - _LIMIT)
    logits: Floats = np.log(chances / (1 - chances))
    return logits
