"""The layers that the joint model puts around its encoder."""

from collections.abc import Iterable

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
        self.embedding_size = embedding_size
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
        scaled = layer_norm(embedded, (self.embedding_size,))
        hidden = self.tokens(torch.cat([scaled, features.to(scaled.dtype)], dim=1)).T[None]
        for layer in self.neighbours:
            hidden = hidden + relu(layer(hidden))
        logits: Tensor = self.output(hidden[0].T)[:, 0]
        return logits


class HeadingEmbedding(nn.Module):
    """Vectors for a section's heading. Every token under it gets them, however far down."""

    _SCALES = (0.05, 0.25)
    """About the size of the entries that they are added to."""

    def __init__(self, embedding_size: int, hidden_size: int, size: int = 64):
        super().__init__()
        self.words = nn.Linear(embedding_size, size)
        self.outputs = nn.ModuleList(nn.Linear(size, n) for n in (embedding_size, hidden_size))
        for weights in self.outputs.parameters():
            nn.init.zeros_(weights)

    def forward(self, embedded: Tensor, present: Tensor, sections: Tensor) -> list[Tensor]:
        """What to add before the encoder, [tokens, embedding], and after it, [tokens, hidden].

        `embedded` is [sections, heading tokens, embedding], and `present` says which of those
        tokens are there. `sections` is [tokens].
        """
        words = relu(self.words(layer_norm(embedded, (self.words.in_features,))))
        pooled = (words * present[..., None]).amax(1)
        layers = zip(self.outputs, self._SCALES, strict=True)
        return [(output(pooled) * scale)[sections] for output, scale in layers]


class AttributeHead(nn.Module):
    """Score a mention's attribute values from the mention and the strongest cues around it."""

    def __init__(self, hidden_size: int, values: int, cues: int = 96, size: int = 160):
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.cues = nn.Linear(hidden_size, cues)
        self.hidden = nn.Sequential(nn.Linear(2 * hidden_size + 4 * cues, size), nn.GELU())
        self.output = nn.Linear(size, values)

    def forward(
        self,
        mentions: Tensor,
        vectors: Tensor,
        spans: Tensor,
        surroundings: Iterable[tuple[Tensor, int | None]],
    ) -> Tensor:
        """[mentions, values] logits, from [mentions, 2 * hidden] and [tokens, hidden] vectors.

        `surroundings` are two widenings of the [mentions, 2] `spans`, each with its longest side.
        """
        (starts, ends), cues, parts = spans.unbind(1), self.cues(vectors), [mentions]
        for wider, longest in surroundings:
            parts.append(range_max(cues, wider[:, 0], starts, longest))
            parts.append(range_max(cues, ends, wider[:, 1], longest))
        logits: Tensor = self.output(self.hidden(self.dropout(torch.cat(parts, dim=1))))
        return logits.float()


class JointHeads(nn.Module):
    """Everything but the encoder. A mention's type is added to its vectors after the encoder, so
    the one pass serves tagging, attributes and links."""

    def __init__(self, embedding_size: int, hidden_size: int, schema: Schema):
        super().__init__()
        types = len(schema.entity_types)
        # Each output layer keeps a row even if the schema has no such label.
        values = max(1, sum(len(attribute.values) for attribute in schema.attributes))
        self.screen = Screen(embedding_size)
        self.headings = HeadingEmbedding(embedding_size, hidden_size)
        self.tags = tag_head(hidden_size, types)
        self.types = nn.Embedding(types, hidden_size)
        self.attributes = AttributeHead(hidden_size, values)
        self.relations = RelationHead(hidden_size, max(1, len(schema.relation_types)))
        nn.init.normal_(self.types.weight, std=0.15)

    def forward(
        self,
        vectors: Tensor,
        spans: Tensor,
        sentences: Tensor,
        types: Tensor,
        margins: Tensor,
        pairs: Tensor,
        repeats: Tensor,
        gaps: Tensor,
        longest: tuple[int | None, ...] = (None,) * 4,
    ) -> tuple[Tensor, Tensor]:
        """[mentions, values] attribute logits and [pairs, relation types] link logits.

        `types` is [mentions], and `sentences` is [mentions, 2] tokens. The rest is as for
        `RelationHead`, with the longest side of `sentences` last in `longest`.
        """
        starts, ends = spans.unbind(1)
        kinds = self.types(types)
        mentions = torch.cat(
            [vectors[starts] + kinds, range_max(vectors, starts, ends, longest[0])], dim=1
        )
        attributes = self.attributes(
            mentions, vectors, spans, zip((margins, sentences), longest[2:], strict=True)
        )
        if not torch.jit.is_tracing() and not len(pairs):
            return attributes, attributes.new_zeros(0, self.relations.output.out_features)
        typed = vectors.scatter_add(0, starts[:, None].expand_as(kinds), kinds.to(vectors.dtype))
        links = self.relations.score(mentions, typed, spans, margins, pairs, repeats, gaps, longest)
        return attributes, links
