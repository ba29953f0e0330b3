"""An exported transformer, standing in for the torch one inside a model."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import PreTrainedConfig

from medrel.inference.sessions import open_session

GRAPH_FILE = "encoder.onnx"


class OnnxTransformer(nn.Module):
    """The graph starts after the token lookup, since marks are added in between."""

    def __init__(self, config: PreTrainedConfig):
        super().__init__()
        self.config = config
        width = getattr(config, "embedding_size", config.hidden_size)
        self.word_pieces = nn.Embedding(config.vocab_size, width)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.word_pieces

    def open(self, graph: Path) -> None:
        self.cores = torch.get_num_threads()
        self.pool = ThreadPoolExecutor(self.cores)
        self.graph = graph
        self.session = open_session(graph)

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        shares = min(self.cores, len(attention_mask))
        embeddings = np.array_split(inputs_embeds.detach().float().numpy(), shares)
        masks = np.array_split(attention_mask.numpy(), shares)
        return (
            torch.from_numpy(np.concatenate(list(self.pool.map(self._run, embeddings, masks)))),
        )

    def _run(self, embeddings: NDArray[np.float32], mask: NDArray[np.int64]) -> Any:
        return self.session.run(None, {"inputs_embeds": embeddings, "attention_mask": mask})[0]
