"""A bidirectional LSTM."""

import torch
from torch import Tensor, nn


class BiLstm(nn.Module):
    """Two LSTMs over padded rows. Packed sequences would miss the CPU's fused kernel."""

    def __init__(self, inputs: int, size: int):
        super().__init__()
        self.ahead = nn.LSTM(inputs, size, batch_first=True)
        self.back = nn.LSTM(inputs, size, batch_first=True)

    def forward(self, rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        count, width, _ = rows.shape
        steps = torch.arange(width, device=rows.device)
        row_starts = width * torch.arange(count, device=rows.device)[:, None]
        mirror = row_starts + (lengths[:, None] - 1 - steps) % width

        def mirrored(tensor: Tensor) -> Tensor:
            return nn.functional.embedding(mirror, tensor.flatten(0, 1))

        return self.ahead(rows)[0], mirrored(self.back(mirrored(rows))[0])
