"""The layers that the joint model puts around its encoder."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, relu

from medrel.inference.joint.notes import FEATURES
from medrel.models.relation_head import RelationHead, range_max
from medrel.models.tag_head import tag_head
from medrel.schema import Schema


class Screen(nn.Module):
    """Guess which tokens belong to an anchor, at a hundredth of the encoder's cost."""

    def __init__(self, embedding_size: int, size: int = 64):
        super().__init__()
        self.tokens = nn.Sequential(
            nn.Linear(embedding_size + FEATURES, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )
        self.neighbours = nn.ModuleList(
            nn.Conv1d(size, size, 3, padding=step, dilation=step) for step in (1, 2, 4)
        )
        self.output = nn.Linear(size, 1)
        nn.init.constant_(self.output.bias, -5.0)

    def forward(self, embedded: Tensor, features: Tensor) -> Tensor:
        """[tokens] logits, from [tokens, embedding] vectors and [tokens, FEATURES] flags."""
        scaled = layer_norm(embedded, (self.tokens[0].in_features - FEATURES,))  # type: ignore[operator]
        hidden = self.tokens(torch.cat([scaled, features.to(scaled.dtype)], dim=1)).T[None]
        for layer in self.neighbours:
            hidden = hidden + relu(layer(hidden))
        logits: Tensor = self.output(hidden[0].T)[:, 0]
        return logits


class HeadingEmbedding(nn.Module):
    """A vector for a section's heading. Every token under it gets it, however far down."""

    _SCALE = 0.05
    """About the size of a token embedding's entries."""

    def __init__(self, embedding_size: int, size: int = 64):
        super().__init__()
        self.words, self.output = nn.Linear(embedding_size, size), nn.Linear(size, embedding_size)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, embedded: Tensor, present: Tensor) -> Tensor:
        """[sections, embedding], from [sections, tokens, embedding] and which tokens are there."""
        words = relu(self.words(layer_norm(embedded, (self.words.in_features,))))
        vectors: Tensor = self.output((words * present[..., None]).amax(1)) * self._SCALE
        return vectors


class JointHeads(nn.Module):
    """Everything but the encoder. A mention's type is added to its vectors after the encoder, so
    the one pass serves tagging, attributes and links."""

    def __init__(self, embedding_size: int, hidden_size: int, schema: Schema):
        super().__init__()
        types = len(schema.entity_types)
        # Each output layer keeps a row even if the schema has no such label.
        values = max(1, sum(len(attribute.values) for attribute in schema.attributes))
        self.screen = Screen(embedding_size)
        self.headings = HeadingEmbedding(embedding_size)
        self.tags = tag_head(hidden_size, types)
        self.types = nn.Embedding(types, hidden_size)
        self.attributes = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(2 * hidden_size, 192), nn.GELU(), nn.Linear(192, values)
        )
        self.relations = RelationHead(hidden_size, max(1, len(schema.relation_types)))
        nn.init.normal_(self.types.weight, std=0.15)

    def forward(
        self,
        vectors: Tensor,
        spans: Tensor,
        types: Tensor,
        margins: Tensor,
        pairs: Tensor,
        repeats: Tensor,
        gaps: Tensor,
        longest: tuple[int | None, ...] = (None, None, None),
    ) -> tuple[Tensor, Tensor]:
        """[mentions, values] attribute logits and [pairs, relation types] link logits.

        `types` is [mentions]; the rest is as for `RelationHead`.
        """
        starts, ends = spans.unbind(1)
        kinds = self.types(types)
        mentions = torch.cat(
            [vectors[starts] + kinds, range_max(vectors, starts, ends, longest[0])], dim=1
        )
        attributes = self.attributes(mentions).float()
        if not torch.jit.is_tracing() and not len(pairs):
            return attributes, attributes.new_zeros(0, self.relations.output.out_features)
        typed = vectors.scatter_add(0, starts[:, None].expand_as(kinds), kinds.to(vectors.dtype))
        links = self.relations.score(mentions, typed, spans, margins, pairs, repeats, gaps, longest)
        return attributes, links
