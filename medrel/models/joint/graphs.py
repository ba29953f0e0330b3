"""Tracing a joint model into the three ONNX graphs that `OnnxNetwork` runs."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad
from transformers import AttentionInterface

from medrel.document import Document
from medrel.errors import MedrelError, failing_as
from medrel.inference.joint.annotator import JointAnnotator
from medrel.inference.joint.mentions import LONGEST_MENTION, MARGIN, SENTENCE_MARGIN
from medrel.inference.joint.notes import FEATURES, HEADING_TOKENS, PreparedNote, Reading
from medrel.inference.joint.runtime import GRAPHS, TABLE, OnnxNetwork
from medrel.inference.sessions import import_onnxruntime
from medrel.models.onnx.graph import quantize, scale_rows, trace
from medrel.models.tag_head import tag_probabilities
from medrel.scoring import score_documents

if TYPE_CHECKING:
    from medrel.models.joint.model import JointModel

logger = logging.getLogger(__name__)

_PLAIN_ATTENTION = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")
"""Encoders in which every token sees every other, with no further term."""
_INT8_COST = 0.005
_NOISE = 5
"""Fewer added errors than this say nothing about int8, however few the notes."""


def fastest_accurate(
    model: JointModel, validation: Sequence[Document], trust_int8: bool = False
) -> tuple[str | None, dict[str, bytes]]:
    """The precision and the graphs: int8, if it costs under half a point of F1 on `validation`.

    An encoder that cannot be traced gives neither, so that its model is still saved, for torch.
    """
    import_onnxruntime()
    try:
        with failing_as("its graph fails"), TemporaryDirectory() as scratch:
            precision = _write_graphs(model, Path(scratch), validation, trust_int8)
            return precision, {n: Path(scratch, f"{n}.onnx").read_bytes() for n in GRAPHS}
    except MedrelError as error:
        logger.warning("ONNX Runtime cannot run this encoder, so the model needs torch: %s", error)
        return None, {}


def _write_graphs(
    model: JointModel, folder: Path, validation: Sequence[Document], trust_int8: bool
) -> str:
    annotator, parts = model.annotator, _Parts(model)
    parts.write(folder, "screen")
    parts.write(folder, "heads")

    def with_encoder(*, int8: bool) -> JointAnnotator:
        parts.write(folder, "encoder", int8=int8)
        return replace(annotator, network=OnnxNetwork(folder, parts.table.numpy()))

    if not parts.is_plain:
        _check_lengths(with_encoder(int8=False), annotator)
    if validation or trust_int8:
        int8 = with_encoder(int8=True)
        if trust_int8 or _is_as_good(int8, annotator, validation):
            return "int8"
    parts.write(folder, "encoder")
    return "float32"


def _check_lengths(traced: JointAnnotator, exact: JointAnnotator) -> None:
    """Refuse a graph that differs from torch at some length. A trace can fix the one it saw."""
    window = exact.settings.window
    for repeats in (1, window // 8, window):
        note = PreparedNote.of(Document("probe", "then a pill " * repeats), exact.tokenizer)
        reading = Reading.of(note, np.ones(len(note), np.bool_), lambda: window)
        vectors, expected = (model.network.encode(reading)[0] for model in (traced, exact))
        if not np.allclose(vectors, expected, atol=0.01):
            raise MedrelError("its graph gives other vectors than torch does")


def open_graphs(graphs: Mapping[str, bytes], embeddings: nn.Embedding) -> OnnxNetwork:
    """The network that `fastest_accurate`'s graphs make with the token embeddings."""
    with TemporaryDirectory() as scratch:
        for name, graph in graphs.items():
            Path(scratch, f"{name}.onnx").write_bytes(graph)
        return OnnxNetwork(Path(scratch), embeddings.weight.detach().float().numpy())


def _is_as_good(int8: JointAnnotator, exact: JointAnnotator, notes: Sequence[Document]) -> bool:
    tables = (score_documents(notes, model.annotate(notes)) for model in (int8, exact))
    rounded, full = tables
    return all(
        b.f1 - a.f1 < _INT8_COST or (a.fp + a.fn) - (b.fp + b.fn) < _NOISE
        for a, b in (
            (rounded[task].overall, full[task].overall) for task in ("entities", "relations")
        )
    )


class _FusedAttention(torch.autograd.Function):
    """Attention as ONNX Runtime's one operator, over [1, tokens, hidden] inputs."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        return query.clone()  # Tracing needs only the shape.

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        fused = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return fused.setType(query.type())


def _fused_attention(module: nn.Module, *states: Tensor, **_: Any) -> tuple[Tensor, None]:
    """A transformers attention function for one unpadded window."""
    heads, size = int(states[0].shape[1]), int(states[0].shape[3])
    flat = (part.transpose(1, 2).reshape(1, -1, heads * size) for part in states[:3])
    return _FusedAttention.apply(*flat, heads).reshape(1, -1, heads, size), None


AttentionInterface.register("medrel_fused", _fused_attention)


class _Parts(nn.Module):
    """A copy of the model with a method for each graph."""

    def __init__(self, model: JointModel):
        super().__init__()
        self.encoder = deepcopy(model.encoder).cpu().float()
        self.head = deepcopy(model.head).cpu().float()
        self.table = self.encoder.transformer.get_input_embeddings().weight.detach()
        self.hidden_size = model.hidden_size
        self.longest = (
            LONGEST_MENTION,
            max(model.config.reach.values(), default=1),
            MARGIN,
            SENTENCE_MARGIN,
        )
        transformer = self.encoder.transformer
        self.is_plain = transformer.config.model_type in _PLAIN_ATTENTION
        transformer.set_attn_implementation("medrel_fused" if self.is_plain else "eager")
        self.eval()

    def write(self, folder: Path, name: str, *, int8: bool = False) -> None:
        path = folder / f"{name}.onnx"
        parts = deepcopy(self) if int8 else self
        if int8:
            scale_rows(parts.encoder.transformer)
        parts.forward = getattr(parts, f"_{name}")
        outputs = {"screen": ["logits"], "encoder": ["vectors", "tags"]}
        inputs = self._examples(name)
        names = outputs.get(name, ["attributes", "links"])
        trace(parts, inputs, names, {n: {0: f"{n}_rows"} for n in (*inputs, *names)}, path)
        del parts.forward
        if int8:
            quantize(path, within="/transformer/")

    def _screen(self, ids: Tensor, features: Tensor, table: Tensor) -> Tensor:
        logits: Tensor = self.head.screen(embedding(ids, table), features)
        return logits

    def _encoder(
        self, ids: Tensor, features: Tensor, headings: Tensor, sections: Tensor, table: Tensor
    ) -> tuple[Tensor, Tensor]:
        encoder = self.encoder
        named = embedding(headings.clamp(min=0), table)
        before, after = self.head.headings(named, headings >= 0, sections)
        added = pad(encoder.marks(features.float()) + before, (0, 0, 1, 1))
        ids = torch.cat([torch.tensor([encoder.first_id]), ids, torch.tensor([encoder.last_id])])
        vectors = encoder.transformer(inputs_embeds=(embedding(ids, table) + added)[None])[0]
        vectors = vectors[0, 1:-1] + after
        logits = self.head.tags[1](vectors).reshape(-1, self.head.types.num_embeddings, 4)
        return vectors, tag_probabilities(logits)

    def _heads(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.head(*inputs, self.longest)
        return outputs

    def _examples(self, name: str) -> Mapping[str, Tensor]:
        if name == "heads":
            spans = torch.tensor([[0, 2], [4, 5], [7, 8]])
            return {
                "vectors": torch.zeros(9, self.hidden_size),
                "spans": spans,
                "sentences": spans.clone(),
                "types": torch.zeros(3, dtype=torch.int64),
                "margins": spans.clone(),
                "pairs": torch.tensor([[0, 1], [2, 1]]),
                "repeats": torch.arange(2),
                "gaps": torch.zeros(2, 5, dtype=torch.int64),
            }
        inputs = {"ids": torch.arange(9), "features": torch.zeros(9, FEATURES, dtype=torch.bool)}
        if name == "encoder":
            inputs["headings"] = torch.zeros(2, HEADING_TOKENS, dtype=torch.int64)
            inputs["sections"] = torch.zeros(9, dtype=torch.int64)
        return inputs | {TABLE: self.table.clone()}
