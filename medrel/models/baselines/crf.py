"""A linear-chain conditional random field."""

import torch
from torch import Tensor, nn


class Crf(nn.Module):
    """Scores paths of tags.

    `emissions` are [sequences, steps, tags]; `mask` is false on the padding at the end.
    """

    def __init__(self, tags: int):
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        self.starts = nn.Parameter(torch.zeros(tags))

    def log_likelihood(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """[sequences]: of the [sequences, steps] tags, where a negative one stands for any."""
        numbers = torch.arange(emissions.shape[2], device=emissions.device)
        fits = (tags[..., None] == numbers) | (tags[..., None] < 0)
        both = torch.cat([emissions.masked_fill(~fits, -1e4), emissions])
        fitting, total = self.log_partition(both, mask.repeat(2, 1)).chunk(2)
        return fitting - total

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        first, *later = emissions.unbind(1)
        totals = [self.starts + first]
        for emission in later:
            totals.append((totals[-1][:, :, None] + self.transitions).logsumexp(1) + emission)
        rows = torch.arange(len(mask), device=mask.device)
        return torch.stack(totals, dim=1)[rows, mask.sum(1) - 1].logsumexp(1)

    def best_tags(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """[sequences, steps]: the likeliest path, by Viterbi decoding."""
        best = self.starts + emissions[:, 0]
        stay = torch.arange(emissions.shape[2], device=emissions.device)
        origins = []
        for step in range(1, emissions.shape[1]):
            scores, origin = (best[:, :, None] + self.transitions).max(1)
            best = torch.where(mask[:, step, None], scores + emissions[:, step], best)
            origins.append(torch.where(mask[:, step, None], origin, stay))
        path = [best.argmax(1, keepdim=True)]
        for origin in reversed(origins):
            path.append(origin.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1)

    def marginals(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """Each tag's probability at each step, which is the log partition's gradient."""
        with torch.enable_grad():
            emissions = emissions.detach().requires_grad_()
            return torch.autograd.grad(self.log_partition(emissions, mask).sum(), emissions)[0]
