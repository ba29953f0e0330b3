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
    """Runs a transformer's graph, which starts after the token and feature embeddings."""

    def __init__(self, config: PreTrainedConfig):
        super().__init__()
        self.config = config
        width = getattr(config, "embedding_size", config.hidden_size)
        self.word_pieces = nn.Embedding(config.vocab_size, width)  # The weight's stored name.

    def get_input_embeddings(self) -> nn.Embedding:
        return self.word_pieces

    def open(self, graph: Path) -> None:
        self.pool = ThreadPoolExecutor(torch.get_num_threads())
        self.graph = graph
        self.session = open_session(graph)

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        """[sequences, tokens, hidden], from [sequences, tokens, embedding] padded at the end.

        Each sequence runs alone and unpadded. int8 takes its scales from a whole call, so its
        results would otherwise change with the neighbouring notes and the number of cores.
        """
        embeddings, lengths = inputs_embeds.detach().float().numpy(), attention_mask.sum(1).tolist()
        sequences = (row[:length] for row, length in zip(embeddings, lengths, strict=True))
        hidden = torch.zeros(*attention_mask.shape, self.config.hidden_size)
        for row, vectors in enumerate(self.pool.map(self._run, sequences)):
            hidden[row, : len(vectors)] = torch.from_numpy(vectors)
        return (hidden,)

    def _run(self, embeddings: NDArray[np.float32]) -> Any:
        mask = np.ones((1, len(embeddings)), dtype=np.int64)
        inputs = {"inputs_embeds": embeddings[None], "attention_mask": mask}
        return self.session.run(None, inputs)[0][0]
