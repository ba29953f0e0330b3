"""The head that scores all candidate pairs from one pass of the encoder."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from medrel.inference.candidates import GAP_FEATURES

_SIZE = 128


class RelationHead(nn.Module):
    """Score candidate pairs from token vectors: both mentions, the text between and around them,
    and the best competing pair for each."""

    def __init__(self, hidden_size: int, relation_types: int):
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.as_head = nn.Linear(2 * hidden_size, 2 * _SIZE)
        self.as_tail = nn.Linear(2 * hidden_size, 2 * _SIZE)
        self.product = nn.Linear(_SIZE, _SIZE)
        self.gap = nn.Embedding(GAP_FEATURES, _SIZE)
        self.cues = nn.Linear(hidden_size, _SIZE)
        self.between = nn.Linear(_SIZE, _SIZE)
        self.outer_cues = nn.Linear(hidden_size, _SIZE)
        self.around = nn.Linear(2 * _SIZE, _SIZE)
        self.norm = nn.LayerNorm(_SIZE)
        self.rivals = nn.Linear(4 * _SIZE, _SIZE)
        self.output = nn.Linear(_SIZE, relation_types)
        nn.init.normal_(self.gap.weight, std=0.1)
        nn.init.constant_(self.output.bias, -2.5)

    def forward(
        self,
        vectors: Tensor,
        spans: Tensor,
        margins: Tensor,
        pairs: Tensor,
        repeats: Tensor,
        gaps: Tensor,
    ) -> Tensor:
        """[pairs, relation types] logits.

        `vectors` is [tokens, hidden]. `spans` and their wider `margins` are [mentions, 2] tokens,
        and `pairs` is [pairs, 2] mentions. `repeats` is [pairs], equal for pairs spelled alike, and
        `gaps` is [pairs, 5] from `gap_features`.
        """
        starts, ends = spans.unbind(1)
        mentions = torch.cat([vectors[starts], range_max(vectors, starts, ends)], dim=1)
        return self.score(mentions, vectors, spans, margins, pairs, repeats, gaps)

    def score(
        self,
        mentions: Tensor,
        vectors: Tensor,
        spans: Tensor,
        margins: Tensor,
        pairs: Tensor,
        repeats: Tensor,
        gaps: Tensor,
        longest: tuple[int | None, ...] = (None, None, None),
    ) -> Tensor:
        """`forward`, given [mentions, 2 * hidden] vectors. A traced graph needs the `longest`
        mention, gap and margin in advance."""
        (starts, ends), (heads, tails) = spans.unbind(1), pairs.unbind(1)
        mentions, vectors = self.dropout(mentions), self.dropout(vectors)
        head, head_factor = self.as_head(mentions)[heads].chunk(2, dim=1)
        tail, tail_factor = self.as_tail(mentions)[tails].chunk(2, dim=1)
        gap = ends[pairs].amin(1), starts[pairs].amax(1)
        between = self.between(range_max(self.cues(vectors), *gap, longest[1]))
        outer = self.outer_cues(vectors)
        before = range_max(outer, margins[:, 0][pairs].amin(1), starts[pairs].amin(1), longest[2])
        after = range_max(outer, ends[pairs].amax(1), margins[:, 1][pairs].amax(1), longest[2])
        context = (
            self.gap(gaps).sum(1) + between + self.around(torch.cat([before, after], dim=1)) / 2
        )
        alone = head + tail + self.product(head_factor * tail_factor) + context
        alone = self.dropout(gelu(self.norm(alone)))

        # A dose with a better drug nearby loses; a pair that another sentence repeats gains.
        rivals = [group_max(alone, groups) for groups in (heads, tails, repeats)]
        logits: Tensor = self.output(alone + gelu(self.rivals(torch.cat([alone, *rivals], dim=1))))
        return logits.float()


def range_max(vectors: Tensor, starts: Tensor, ends: Tensor, longest: int | None = None) -> Tensor:
    """[ranges, size]: the maximum over each range of [rows, size] vectors, or zeros if it is empty.

    Two overlapping power-of-two ranges cover any range, so its length costs a pair nothing.
    """
    lengths = ends - starts
    maxima = vectors.new_zeros(starts.shape[0], vectors.shape[1])
    # One round runs even if every range is empty, so that `vectors` always has a gradient.
    width, longest = 1, longest or max(int(lengths.max()), 1)
    while width <= longest:
        rows = ((lengths >= width) & (lengths < 2 * width)).nonzero().squeeze(1)
        halves = vectors.index_select(0, starts[rows]), vectors.index_select(0, ends[rows] - width)
        found = torch.maximum(*halves)
        maxima = maxima.scatter(0, rows[:, None].expand_as(found), found)
        if 2 * width <= longest:
            vectors = torch.maximum(vectors[:-width], vectors[width:])
        width *= 2
    return maxima


def group_max(vectors: Tensor, groups: Tensor) -> Tensor:
    """[rows, size]: for each of the vectors, the maximum over its group. `groups` is [rows]."""
    maxima = vectors.new_full((groups.max() + 1, vectors.shape[1]), -torch.inf)  # type: ignore[arg-type]
    index = groups[:, None].expand_as(vectors)
    return maxima.scatter_reduce(0, index, vectors, "amax")[groups]
