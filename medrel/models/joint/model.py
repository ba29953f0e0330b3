"""The joint model: one encoder pass gives the mentions, their attributes and their links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import AutoModel

from medrel.document import Document
from medrel.inference.candidates import MaxLengths, SampledPairs
from medrel.inference.components import ATTRIBUTES, LINKS
from medrel.inference.joint.annotator import (
    ANCHOR_WEIGHT,
    JointAnnotator,
    Result,
    anchor_number,
)
from medrel.inference.joint.decoding import attribute_columns
from medrel.inference.joint.mentions import (
    TOKEN_INPUTS,
    Floats,
    Mentions,
    decode_mentions,
    find_pairs,
    head_inputs,
)
from medrel.inference.joint.notes import FEATURES, PreparedNote, Reading
from medrel.inference.joint.runtime import GRAPHS
from medrel.inference.joint.settings import JointSettings
from medrel.inference.relations import with_gold_relations
from medrel.models.configs import JointConfig
from medrel.models.encoder_model import EncoderModel
from medrel.models.joint import calibration, graphs
from medrel.models.joint.examples import (
    LabelledNote,
    Pack,
    Stretch,
    choose_context,
    labelled_notes,
    packs,
    screening_hides,
)
from medrel.models.joint.network import JointHeads
from medrel.models.labels import SILENT_BIAS, LabelAxes, LabelAxis, output_axes
from medrel.models.tag_head import IGNORED, tag_axes, tag_loss, tag_probabilities
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices, plain_text_backend

# Fixed divisors give a label the same weight in a sparse example as in a dense one.
_TOKENS_PER_LOSS, _MENTIONS_PER_LOSS, _PAIRS_PER_LOSS = 256, 56, 100
_MASKED_SHARE = 0.04


@dataclass(frozen=True)
class _Sample:
    """A stretch as one training step reads it."""

    labelled: LabelledNote
    reading: Reading
    ids: Indices
    """The reading's tokens, some of them masked."""


class JointModel(EncoderModel):
    """Finds mentions, attributes and links in one pass of the encoder.

    As a component it keeps a note's mentions; `annotator` also works from the text alone.
    """

    config_class = JointConfig
    head: JointHeads
    feature_count = FEATURES
    why_impossible = "longer than their type's maximum length, or outside the schema"
    graphs: Mapping[str, bytes] = {}
    """The ONNX graphs of these weights, once training has finished."""
    started_in_int8 = False
    added_types: Sequence[str] = ()
    """While it is trained further, the entity types that the starting model lacked."""
    cleans_notes_itself = True

    def make_head(self) -> nn.Module:
        return JointHeads(self.embeddings.embedding_dim, self.hidden_size, self.schema)

    def label_axes(self) -> LabelAxes:
        schema = self.schema
        values = [(a.name, value) for a in schema.attributes for value in a.values]
        return {
            "head.types.weight": LabelAxis(schema.entity_types),
            **tag_axes("head.tags", schema.entity_types),
            **output_axes("head.attributes.output", values, SILENT_BIAS),
            **output_axes("head.relations.output", schema.relation_names, SILENT_BIAS),
        }

    def extended(self, labels: Schema, provenance: dict[str, Any]) -> Self:
        model = super().extended(labels, provenance)
        model.config.precision, model.started_in_int8 = None, self.config.precision == "int8"
        model.added_types = model.schema.entity_types[len(self.schema.entity_types) :]
        return model

    @property
    def sets(self) -> frozenset[str]:
        return frozenset({ATTRIBUTES, LINKS})

    @property
    def settings(self) -> JointSettings:
        return JointSettings.of(vars(self.config))

    @property
    def annotator(self) -> JointAnnotator:
        tokenizer = plain_text_backend(self.tokenizer)
        provenance = self.config.provenance or {}
        return JointAnnotator(self.settings, tokenizer, _TorchNetwork(self.eval()), provenance)

    def deployed(self) -> JointAnnotator:
        """The annotator that extraction would use: on a CPU, the finished model's ONNX graphs."""
        if not self.graphs or self.device.type != "cpu":
            return self.annotator
        return replace(self.annotator, network=graphs.open_graphs(self.graphs, self.embeddings))

    def set_max_lengths(self, max_lengths: MaxLengths) -> None:
        self.config.reach = dict(max_lengths)

    def training_examples(
        self, documents: Sequence[Document], sampled: SampledPairs | None, seed: int
    ) -> list[Pack]:
        """What `collate` takes, for these notes. Without `sampled`, every pair counts.

        This also decides whether a new model screens notes. One that is trained further stops
        screening if that would hide the mentions of a type that it has gained.
        """
        tokenizer = plain_text_backend(self.tokenizer)
        prepared = [PreparedNote.of(document, tokenizer) for document in documents]
        notes = labelled_notes(prepared, self.schema, sampled)
        if not self.has_lineage:
            self.config.context = self.config.context or choose_context(notes, self.schema)
        elif screening_hides(self.added_types, notes, self.settings):
            self.config.context = self.config.screen_threshold = None
        return packs(notes, self.settings, seed)

    def collate(self, examples: Sequence[Pack]) -> dict[str, Any]:
        return {"stretches": [s for pack in examples for s in pack], "packs": len(examples)}

    def forward(self, stretches: Sequence[Stretch], packs: int) -> dict[str, Tensor]:
        """The loss. What the encoder reads depends on the screen, and which pairs are scored on
        the tagger, so each step lays out its own tensors."""
        self.graphs, self.config.precision, settings = {}, None, self.settings
        loss, screened = self._screen_loss(stretches, settings)
        samples = [self._sample(s, g, settings) for s, g in zip(stretches, screened, strict=True)]
        if samples := [sample for sample in samples if len(sample.reading)]:
            readings = [sample.reading for sample in samples]
            vectors = self.encode(readings, np.concatenate([sample.ids for sample in samples]))
            logits = self.head.tags(vectors).float()
            tags = np.concatenate([s.labelled.tags[s.reading.positions] for s in samples])
            loss = loss + tag_loss(logits, self.tensor(tags).long()) / _TOKENS_PER_LOSS
            chances = tag_probabilities(logits.detach()).cpu().numpy()
            loss = loss + self._mention_losses(samples, vectors, chances, settings)
        # Data-parallel processes wait for a gradient of every weight, used in this step or not.
        unused = (w.flatten()[0] for w in self.parameters() if w.requires_grad)
        if torch.distributed.is_initialized():
            loss = loss + 0 * sum(unused)
        return {"loss": loss / packs}

    def encode(self, readings: Sequence[Reading], ids: Indices | None = None) -> Tensor:
        """[tokens, hidden] for the readings, end to end. `ids` replaces their tokens."""
        parts = [reading.inputs(0, len(reading)) for reading in readings]
        firsts = np.cumsum([0, *(len(part["headings"]) for part in parts)])
        for part, first in zip(parts, firsts, strict=False):
            part["sections"] = part["sections"] + first
        joined = {name: self.tensor(np.concatenate([p[name] for p in parts])) for name in parts[0]}
        lengths = np.array([last - first for r in readings for first, last in r.windows])
        headings = joined["headings"]
        embedded = self.embeddings(headings.clamp(min=0)).float()
        before, after = self.head.headings(embedded, headings >= 0, joined["sections"])
        tokens = joined["ids"] if ids is None else self.tensor(ids)
        vectors: Tensor = self.encoder(tokens, joined["features"], self.tensor(lengths), before)
        return vectors + after

    def screen(self, ids: Indices, features: Flags) -> Tensor:
        embedded = self.embeddings(self.tensor(ids)).float()
        logits: Tensor = self.head.screen(embedded, self.tensor(features))
        return logits.float()

    def tensor(self, array: NDArray) -> Tensor:
        return torch.from_numpy(array).to(self.embeddings.weight.device)

    def _screen_loss(
        self, stretches: Sequence[Stretch], settings: JointSettings
    ) -> tuple[Tensor, list[Floats]]:
        """The screen's loss, and its [tokens] logits for each stretch."""
        if settings.context is None:
            return self.head.types.weight.sum() * 0, [np.zeros(0, np.float32)] * len(stretches)
        anchor = anchor_number(settings.schema)
        ids, features, places = (
            np.concatenate([column(s.labelled)[s.first : s.last] for s in stretches])
            for column in (
                lambda labelled: labelled.note.ids,
                lambda labelled: labelled.note.features,
                lambda labelled: labelled.tags[:, anchor, 0],
            )
        )
        logits, gold = self.screen(ids, features), self.tensor(places > 0)
        weights = self.tensor(places != IGNORED) * torch.where(gold, ANCHOR_WEIGHT, 1.0)
        loss = binary_cross_entropy_with_logits(logits, gold.float(), weights, reduction="sum")
        parts = logits.detach().cpu().split([s.last - s.first for s in stretches])
        return loss / (ANCHOR_WEIGHT * _TOKENS_PER_LOSS), [part.numpy() for part in parts]

    def _sample(self, stretch: Stretch, screened: Floats, settings: JointSettings) -> _Sample:
        """Windows of random size and hidden words teach the model to read the context."""
        labelled, note = stretch.labelled, stretch.labelled.note
        wanted = stretch.draw_tokens(screened, settings.context)
        sizes = settings.window // 2, min(settings.window * 4 // 3, self.longest_window) + 1
        reading = Reading.of(note, wanted, lambda: int(torch.randint(*sizes, ())))
        hidden = (torch.rand(len(note)) < _MASKED_SHARE).numpy()
        chosen = (torch.rand(len(labelled.mentions)) < _MASKED_SHARE).numpy()
        for first, last in labelled.mentions.spans[chosen].tolist():
            hidden[first:last] = True
        ids = np.where(hidden, self.tokenizer.mask_token_id, note.ids)[reading.positions]
        return _Sample(labelled, reading, ids)

    def _mention_losses(
        self, samples: Sequence[_Sample], vectors: Tensor, chances: Floats, settings: JointSettings
    ) -> Tensor | float:
        """The attribute and link losses. The tagger's mistakes stand among the gold mentions, so
        that the links learn to leave them out."""
        parts, token, mention, pair = [], 0, 0, 0
        for sample in samples:
            labelled, reading = sample.labelled, sample.reading
            tags = chances[token : token + len(reading)]
            mentions, rows = _with_mistakes(labelled, reading, tags, settings)
            if len(mentions):
                pairs = find_pairs(labelled.note, mentions, settings)
                part = head_inputs(reading, mentions, pairs)
                shifts = dict.fromkeys(TOKEN_INPUTS, token) | {"pairs": mention, "repeats": pair}
                part |= {name: part[name] + shift for name, shift in shifts.items()}
                part["gold"], part["counted"] = labelled.link_targets(rows, pairs)
                unknown = np.full((1, labelled.values.shape[1]), IGNORED)
                parts.append(part | {"values": np.concatenate([labelled.values, unknown])[rows]})
                mention, pair = mention + len(mentions), pair + len(pairs)
            token += len(reading)
        if not parts:
            return 0.0
        batch = {name: self.tensor(np.concatenate([p[name] for p in parts])) for name in parts[0]}
        gold, counted, values = map(batch.pop, ("gold", "counted", "values"))
        attributes, links = self.head(vectors, **batch)
        attribute_loss = sum(
            cross_entropy(attributes[:, columns], values[:, number], reduction="sum")
            for number, columns in enumerate(attribute_columns(settings.schema))
        )
        link_loss = binary_cross_entropy_with_logits(
            links[:, : gold.shape[1]], gold.float(), counted, reduction="sum"
        )
        return attribute_loss / _MENTIONS_PER_LOSS + link_loss / _PAIRS_PER_LOSS

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        return self.annotator.only(*self.sets).annotate(documents)

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        settings, tokenizer, best = self.settings, plain_text_backend(self.tokenizer), []
        for document in documents:
            note, types = PreparedNote.of(document, tokenizer), settings.schema.entity_types
            known = tuple(e for e in document.entities if e.type in types and len(note))
            ids = {entity.id for entity in known}
            relations = tuple(r for r in document.relations if {r.head, r.tail} <= ids)
            pairs = find_pairs(note, Mentions.given(note, known, types), settings)
            kept = replace(document, entities=known, relations=relations)
            best.append(with_gold_relations(kept, settings.schema, pairs))
        return best

    def calibrate(self, documents: Sequence[Document]) -> None:
        if self.config.context is not None:
            self.config.screen_threshold = calibration.screen_threshold(self.annotator, documents)
        fitted = calibration.logistic_weights(self.annotator, documents)
        self.config.calibration = (self.config.calibration or {}) | fitted

    def finish_training(self, validation: Sequence[Document]) -> None:
        super().finish_training(validation)
        table = self.embeddings.weight
        self.config.embedding_table = next(n for n, w in self.named_parameters() if w is table)
        trusted = self.started_in_int8 and self.keeps_calibration(validation)
        self.config.precision, self.graphs = graphs.fastest_accurate(self, validation, trusted)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if model.config.precision is not None:
            folder = Path(pretrained_model_name_or_path)
            model.graphs = {name: (folder / f"{name}.onnx").read_bytes() for name in GRAPHS}
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        for name, graph in self.graphs.items():
            Path(save_directory, f"{name}.onnx").write_bytes(graph)


def _with_mistakes(
    labelled: LabelledNote, reading: Reading, tags: Floats, settings: JointSettings
) -> tuple[Mentions, Indices]:
    """The reading's gold mentions and the tagger's wrong ones, with each one's gold row or -1."""
    gold = labelled.mentions
    rows = np.flatnonzero(np.isin(gold.spans - [0, 1], reading.positions).all(1))
    found = decode_mentions(reading, tags, anchor_number(settings.schema))
    wrong = found[~found.meets(gold).any(1) & labelled.known_types[found.types]]
    wrong = wrong[np.argsort(-wrong.chances[:, 0], kind="stable")[: len(rows) // 2 + 4]]
    return gold[rows] + wrong, np.append(rows, np.full(len(wrong), -1))


@dataclass(frozen=True)
class _TorchNetwork:
    """The model as a `Network`, for validation during training and for GPUs."""

    model: JointModel

    @torch.no_grad()
    def screen(self, ids: Indices, features: Flags) -> Floats:
        return self.model.screen(ids, features).cpu().numpy()

    @torch.no_grad()
    def encode(self, reading: Reading) -> tuple[Floats, Floats]:
        vectors = self.model.encode([reading])
        tags = tag_probabilities(self.model.head.tags(vectors).float())
        return vectors.cpu().numpy(), tags.cpu().numpy()

    @torch.no_grad()
    def heads(self, vectors: Floats, inputs: Mapping[str, NDArray]) -> tuple[Floats, Floats]:
        tensors = {name: self.model.tensor(array) for name, array in inputs.items()}
        attributes, links = self.model.head(self.model.tensor(vectors), **tensors)
        return attributes.cpu().numpy(), links.cpu().numpy()

    def each(self, work: Callable[[Any], Result], items: Sequence[Any]) -> Iterable[Result]:
        return map(work, items)


AutoModel.register(JointConfig, JointModel, exist_ok=True)
