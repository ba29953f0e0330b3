"""An exported transformer, standing in for the torch one inside a model."""

import os
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig

from medrel.errors import MedrelError

GRAPH_FILE = "encoder.onnx"


def import_onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError:
        raise MedrelError('ONNX models need the extra: pip install ".[onnx]"') from None
    module: ModuleType = onnxruntime
    return module


class OnnxTransformer(nn.Module):
    """The graph starts after the word piece lookup, since marks are added in between."""

    def __init__(self, config: PreTrainedConfig):
        super().__init__()
        self.config = config
        width = getattr(config, "embedding_size", config.hidden_size)
        self.word_pieces = nn.Embedding(config.vocab_size, width)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.word_pieces

    def open(self, graph: Path) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Idle threads would otherwise spin while torch, or the other model, needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.graph = graph
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        inputs = {
            "inputs_embeds": inputs_embeds.detach().float().numpy(),
            "attention_mask": attention_mask.numpy(),
        }
        return (torch.from_numpy(self.session.run(None, inputs)[0]),)
