"""The joint model as a component: one encoder pass for mentions, attributes and links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from medrel.document import Document, check_note_size
from medrel.inference.components import ATTRIBUTES, LINKS, MENTIONS
from medrel.inference.joint.decoding import (
    Scores,
    found_annotations,
    given_attributes,
    given_links,
)
from medrel.inference.joint.mentions import (
    Floats,
    Mentions,
    decode_mentions,
    find_pairs,
    head_blocks,
    head_inputs,
)
from medrel.inference.joint.notes import PreparedNote, Reading
from medrel.inference.joint.settings import JointSettings
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices

Result = TypeVar("Result")

SCREEN_REACH = 8
"""How many tokens on either side the screen sees."""
ANCHOR_WEIGHT = 8.0
"""In training the screen pays this much more for a missed anchor than for a false alarm."""
_LIKELIER_THAN_NOT = float(np.log(ANCHOR_WEIGHT))
_SCREEN_TOKENS = 4096


class Network(Protocol):
    """A joint model's weights, in torch or ONNX Runtime."""

    def screen(self, ids: Indices, features: Flags) -> Floats:
        """[tokens] logits of being part of an anchor, from a cheap first look."""

    def encode(self, reading: Reading) -> tuple[Floats, Floats]:
        """[tokens, hidden] vectors and [tokens, types, 3] tag probabilities."""

    def heads(self, vectors: Floats, inputs: Mapping[str, NDArray]) -> tuple[Floats, Floats]:
        """[mentions, values] attribute logits and [pairs, relation types] link logits."""

    def each(self, work: Callable[[Any], Result], items: Sequence[Any]) -> Iterable[Result]:
        """Do independent work, on all cores if the runtime does not use them itself."""


@dataclass(frozen=True)
class JointAnnotator:
    """Annotates each note by itself, so that no result depends on its neighbours."""

    settings: JointSettings
    tokenizer: Tokenizer
    network: Network
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """How the model was trained."""
    sets: frozenset[str] = frozenset({MENTIONS, ATTRIBUTES, LINKS})

    @property
    def schema(self) -> Schema:
        return self.settings.schema

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({MENTIONS}) - self.sets

    def only(self, *jobs: str) -> "JointAnnotator":
        """The same model for some of its jobs. Without `MENTIONS`, it keeps a note's own."""
        return replace(self, sets=frozenset(jobs))

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        for document in documents:
            check_note_size(document)
        return list(self.network.each(self._annotate, documents))

    def score(self, document: Document) -> Scores | None:
        """The network's scores for a note, or None if it has nothing to score."""
        note, types = PreparedNote.of(document, self.tokenizer), self.schema.entity_types
        given = None if MENTIONS in self.sets else [e for e in document.entities if e.type in types]
        if not len(note) or given == []:
            return None
        mentions = None if given is None else Mentions.given(note, given, types)
        reading = Reading.of(note, self.wanted(note, mentions), lambda: self.settings.window)
        if not len(reading):
            return None
        vectors, tags = self.network.encode(reading)
        if mentions is None:
            mentions = decode_mentions(reading, tags, anchor_number(self.schema))
        if not len(mentions):
            return None
        pairs = find_pairs(note, mentions, self.settings)
        values = sum(len(attribute.values) for attribute in self.schema.attributes)
        attributes = np.zeros((len(mentions), values), dtype=np.float32)
        relations = len(self.schema.relation_types)
        links = np.zeros((len(pairs), relations), dtype=np.float32)
        for used, rows, tokens, inputs in head_blocks(head_inputs(reading, mentions, pairs)):
            attribute_logits, link_logits = self.network.heads(vectors[tokens], inputs)
            attributes[used] = attribute_logits[:, :values]
            links[rows] = link_logits[: len(rows), :relations]
        return Scores(note, mentions, given, pairs, attributes, links)

    def screen(self, note: PreparedNote) -> Floats:
        """[tokens] logits of being part of an anchor."""
        parts = []
        for first in range(0, len(note), _SCREEN_TOKENS):
            seen = slice(max(first - SCREEN_REACH, 0), first + _SCREEN_TOKENS + SCREEN_REACH)
            logits = self.network.screen(note.ids[seen], note.features[seen])
            parts.append(logits[first - seen.start :][:_SCREEN_TOKENS])
        return np.concatenate(parts)

    def wanted(self, note: PreparedNote, given: Mentions | None = None) -> Flags:
        """[tokens]: what the encoder should read."""
        context, threshold = self.settings.context, self.settings.screen_threshold
        if context is not None and given is not None:
            return note.around(given.spans, context)
        if context is None or threshold is None:
            return np.ones(len(note), dtype=np.bool_)
        return passages(note, self.screen(note), threshold, context)

    def _annotate(self, document: Document) -> Document:
        scores = self.score(document)
        if MENTIONS in self.sets:
            if scores is None:
                return replace(document, entities=(), relations=())
            found = found_annotations(scores, self.settings)
            return found if LINKS in self.sets else replace(found, relations=())
        if LINKS in self.sets:
            links = given_links(scores, self.settings) if scores else ()
            document = replace(document, relations=links)
        if ATTRIBUTES in self.sets and scores:
            described = {entity.id: entity for entity in given_attributes(scores, self.settings)}
            entities = tuple(described.get(entity.id, entity) for entity in document.entities)
            document = replace(document, entities=entities)
        return document


def passages(note: PreparedNote, logits: Floats, threshold: float, context: Sequence[int]) -> Flags:
    """[tokens]: the context of each likely anchor, and the bare sentence of each doubtful one."""
    likely = note.around(suspects(logits, max(threshold, _LIKELIER_THAN_NOT)), context)
    return likely | note.around(suspects(logits, threshold), (0, 0))


def suspects(logits: Floats, threshold: float) -> Indices:
    """[spans, 2]: the tokens that the screen takes for possible anchors."""
    return np.flatnonzero(logits > threshold)[:, None] + np.arange(2)


def anchor_number(schema: Schema) -> int | None:
    return None if schema.anchor is None else schema.entity_types.index(schema.anchor)
