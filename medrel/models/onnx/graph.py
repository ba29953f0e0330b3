"""Turning a model's transformer into an ONNX graph."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from medrel.errors import failing_as
from medrel.inference.sessions import import_onnxruntime
from medrel.models.encoder_model import EncoderModel
from medrel.models.onnx.runtime import GRAPH_FILE, OnnxTransformer
from medrel.models.quiet import quiet_transformers

_CHECKED_LENGTHS = (3, 16, 61, 256, 1024)


class _HiddenStates(nn.Module):
    def __init__(self, transformer: PreTrainedModel):
        super().__init__()
        self.transformer = transformer

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> Tensor:
        hidden: Tensor = self.transformer(
            inputs_embeds=inputs_embeds, attention_mask=attention_mask
        )[0]
        return hidden


class _RowScaled(nn.Module):
    """The same layer, on rows scaled to a like size. ONNX Runtime quantises all rows with one
    scale, so a few large activations would otherwise cost the others their precision."""

    def __init__(self, linear: nn.Linear):
        super().__init__()
        self.linear = linear

    def forward(self, rows: Tensor) -> Tensor:
        scale = rows.amax(-1, keepdim=True).clamp(min=0.2)
        product = nn.functional.linear(rows / scale, self.linear.weight) * scale
        return product if self.linear.bias is None else product + self.linear.bias


def with_onnx_encoder(model: EncoderModel, scratch: Path, *, int8: bool) -> EncoderModel:
    """A copy of `model` whose transformer is a graph, kept in `scratch` until it is saved."""
    import_onnxruntime()
    exported = deepcopy(model)
    transformer, graph = exported.encoder.transformer, scratch / GRAPH_FILE
    if int8:
        scale_rows(transformer)
    runtime = OnnxTransformer(transformer.config)
    runtime.word_pieces = transformer.get_input_embeddings()
    with failing_as(f"ONNX Runtime cannot run this {transformer.config.model_type} encoder"):
        _trace(transformer, graph)
        runtime.open(graph)
        _check_lengths(transformer, runtime, model.config.longest_sequence)
        if int8:
            quantize(graph)
            runtime.open(graph)
    exported.encoder.transformer = runtime
    exported.config.runtime = "onnx-int8" if int8 else "onnx"
    return exported


def _check_lengths(transformer: Any, runtime: OnnxTransformer, longest: int) -> None:
    """Refuse a graph that differs from torch at some length. A trace can fix the one it saw."""
    table = transformer.get_input_embeddings().weight
    for length in {min(length, longest) for length in _CHECKED_LENGTHS}:
        inputs = table[torch.arange(length) % len(table)][None], torch.ones(1, length).long()
        with torch.no_grad(), quiet_transformers():
            expected = _HiddenStates(transformer).eval()(*inputs)
        if not torch.allclose(runtime(*inputs)[0], expected, atol=0.01):
            raise ValueError(f"its graph gives other vectors than torch for {length} tokens")


def scale_rows(transformer: nn.Module) -> None:
    """Prepare for int8 the layers after an activation, which narrow again and hold the outliers."""
    for name, layer in list(transformer.named_modules()):
        if isinstance(layer, nn.Linear) and layer.in_features > layer.out_features:
            transformer.set_submodule(name, _RowScaled(layer))


def _trace(transformer: Any, graph: Path) -> None:
    transformer.set_attn_implementation("eager")
    embeddings = torch.zeros(2, 8, transformer.get_input_embeddings().embedding_dim)
    # With no padding in the example, the trace could leave the mask out.
    mask = torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
    names = ["inputs_embeds", "attention_mask", "hidden_states"]
    inputs = dict(zip(names, (embeddings, mask), strict=False))
    axes = {name: {0: "sequences", 1: "tokens"} for name in names}
    trace(_HiddenStates(transformer).eval(), inputs, names[2:], axes, graph)


def trace(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
    graph: Path,
) -> None:
    """Write a module's graph, as it runs on the example `inputs`."""
    with warnings.catch_warnings(action="ignore"), quiet_transformers(), torch.no_grad():
        # The dynamo exporter is several times slower, and writes local paths into the graph.
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            graph,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dynamic_axes,
            dynamo=False,
        )


def quantize(graph: Path, within: str = "") -> None:
    """Give int8 weights to the products whose names hold `within`."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    others = [node.name for node in onnx.load(graph).graph.node if within not in node.name]
    logging.disable(logging.WARNING)
    try:
        # Full-range weights overflow the 16-bit sums of CPUs without VNNI.
        quantize_dynamic(
            graph,
            graph,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=others,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
    finally:
        logging.disable(logging.NOTSET)
