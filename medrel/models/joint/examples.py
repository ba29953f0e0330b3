"""What the joint model learns from: stretches of labelled notes, packed to a like size."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from medrel.document import Document
from medrel.inference.batching import batches_within
from medrel.inference.candidates import Candidates, SampledPairs, concatenated_ranges
from medrel.inference.joint.annotator import anchor_number, suspects
from medrel.inference.joint.mentions import Floats, Mentions
from medrel.inference.joint.notes import PreparedNote
from medrel.inference.joint.settings import JointSettings
from medrel.inference.mentions import Run, is_unbroken, without_collisions
from medrel.models.tag_head import IGNORED, gold_tags
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices

CORPUS_KEY = "corpus"
"""The `meta` key that tells mixed corpora apart."""
PACK_TOKENS = 512
_STRETCH_TOKENS = 384
_UNREAD_COST = 0.12
"""What a token outside every passage costs, since the screen sends a few to the encoder."""
_CONTEXT = [56, 24]
_ALARM_THRESHOLD, _BARE_SHARE, _DECOY_SHARE = -0.5, 0.15, 0.6
_ANCHORS_TO_SCREEN = 2000
"""With fewer to learn from, a screen would miss too many."""


@dataclass(frozen=True)
class LabelledNote:
    """A prepared note with its gold annotations as arrays."""

    note: PreparedNote
    mentions: Mentions
    ids: list[str]
    """Each mention's entity id."""
    tags: NDArray[np.int8]
    """[tokens, types, 2], as `gold_tags` gives them."""
    values: Indices
    """[mentions, attributes]: the position of each gold value, or `IGNORED`."""
    links: Indices
    """[links, 3]: head, tail and relation type."""
    known_types: Flags
    """[types]: its corpus labels this type, so a token without it is a true negative."""
    known_relations: Flags
    sampled: Collection[tuple[str, str]] | None

    @classmethod
    def of(
        cls,
        note: PreparedNote,
        schema: Schema,
        labelled: Schema,
        sampled: Collection[tuple[str, str]] | None = None,
    ) -> "LabelledNote":
        """`labelled` holds the labels that the note's corpus uses."""
        document, types = note.document, schema.entity_types
        entities = [e for e in document.entities if e.type in types]
        every = Mentions.given(note, entities, types)
        runs = list(map(Run, every.starts.tolist(), every.ends.tolist(), every.types.tolist()))
        taggable = [
            run
            for run, entity in zip(runs, entities, strict=True)
            if is_unbroken(document, entity) and not entity.mismatched
        ]
        taggable.sort(key=lambda run: run.first - run.last)
        tags = gold_tags(
            len(note), len(types), without_collisions(taggable, types_overlap=True), runs
        )
        known_types = np.isin(types, labelled.entity_types)
        tags[:, ~known_types, 0] = IGNORED

        sound = [e for e in entities if not e.mismatched]
        rows, names = {e.id: row for row, e in enumerate(sound)}, schema.relation_names
        links = [
            (rows[r.head], rows[r.tail], names.index(r.type))
            for r in document.relations
            if r.type in names and r.head in rows and r.tail in rows
        ]
        values = [
            a.values.index(value) if (value := e.attributes.get(a.name)) in a.values else IGNORED
            for e in sound
            for a in schema.attributes
        ]
        return cls(
            note,
            every[np.array([not e.mismatched for e in entities], dtype=np.bool_)],
            list(rows),
            tags,
            np.array(values, dtype=np.int64).reshape(len(sound), len(schema.attributes)),
            np.array(links, dtype=np.int64).reshape(-1, 3),
            known_types,
            np.isin(names, labelled.relation_names),
            sampled,
        )

    def link_targets(self, rows: Indices, pairs: Candidates) -> tuple[Flags, Flags]:
        """[pairs, relation types] gold labels, and which of them add to the loss.

        `rows` gives the gold mention behind each mention of `pairs`, or -1 for a mistaken one.
        """
        heads, tails, size = rows[pairs.heads], rows[pairs.tails], len(self.ids) + 1
        types = np.arange(pairs.allowed.shape[1])
        keys = ((heads + 1) * size + tails + 1)[:, None] * len(types) + types
        head, tail, kind = self.links.T
        gold = np.isin(keys, ((head + 1) * size + tail + 1) * len(types) + kind)
        counted = pairs.allowed & self.known_relations
        if self.sampled is not None:
            counted &= np.array(
                [
                    min(head, tail) < 0 or (self.ids[head], self.ids[tail]) in self.sampled
                    for head, tail in zip(heads.tolist(), tails.tolist(), strict=True)
                ],
                dtype=np.bool_,
            )[:, None]
        return gold, counted

    def passages(self, settings: JointSettings) -> Flags:
        """[tokens]: what a faultless screen would have the encoder read, and every mention."""
        if settings.context is None:
            return np.ones(len(self.note), dtype=np.bool_)
        anchors = self.mentions.spans[self.mentions.types == anchor_number(settings.schema)]
        return self.note.around(anchors, settings.context) | self.note.around(
            self.mentions.spans, (0, 0)
        )


@dataclass(frozen=True)
class Stretch:
    """The tokens of a note from `first` up to `last`."""

    labelled: LabelledNote
    first: int
    last: int
    passages: Flags
    """[the note's tokens]"""
    cost: int
    """About how many tokens the encoder will read."""

    def draw_tokens(self, screened: Floats, context: Sequence[int] | None) -> Flags:
        """[the note's tokens]: what one training step reads, given the screen's logits.

        An anchor is sometimes read with no context, and a false alarm often with it. Otherwise the
        model learns to tell the two apart by how much text it is shown.
        """
        note, wanted = self.labelled.note, self.passages.copy()
        if context is not None:
            if torch.rand(()) < _BARE_SHARE:
                wanted = note.around(self.labelled.mentions.spans, (0, 0))
            wanted |= note.around(self.first + suspects(screened, _ALARM_THRESHOLD), (0, 0))
            outside = np.flatnonzero(~self.passages[self.first : self.last])
            if torch.rand(()) < _DECOY_SHARE and len(outside):
                decoy = self.first + outside[screened[outside].argmax()]
                wanted |= note.around(np.array([[decoy, decoy + 1]]), context)
        wanted[: self.first] = wanted[self.last :] = False
        return wanted


class Pack(list[Stretch]):
    """One training example: stretches of about `PACK_TOKENS` in all."""


def labelled_notes(
    notes: Sequence[PreparedNote], schema: Schema, sampled: SampledPairs | None = None
) -> list[LabelledNote]:
    """What a note's corpus never labels adds no loss, so corpora can be mixed."""
    corpora: dict[str, list[Document]] = defaultdict(list)
    for note in notes:
        corpora[str(note.document.meta.get(CORPUS_KEY))].append(note.document)
    labels = {name: Schema.infer(documents) for name, documents in corpora.items()}
    return [
        LabelledNote.of(
            note,
            schema,
            labels[str(note.document.meta.get(CORPUS_KEY))],
            None if sampled is None else sampled.get(note.document.id, ()),
        )
        for note in notes
        if len(note)
    ]


def choose_context(notes: Sequence[LabelledNote], schema: Schema) -> list[int] | None:
    """How far around an anchor to read, if that skips much text and almost no mention."""
    anchors = inside = read = 0
    for labelled in notes:
        mentions = labelled.mentions
        spans = mentions.spans[mentions.types == anchor_number(schema)]
        passages = labelled.note.around(spans, _CONTEXT)
        anchors, read = anchors + len(spans), read + passages.sum()
        inside += passages[mentions.starts].sum()
    misses_little = inside >= 0.99 * sum(len(labelled.mentions) for labelled in notes)
    saves_much = read < 0.8 * sum(len(labelled.note) for labelled in notes)
    return _CONTEXT if anchors >= _ANCHORS_TO_SCREEN and misses_little and saves_much else None


def screening_hides(
    types: Sequence[str], notes: Sequence[LabelledNote], settings: JointSettings
) -> bool:
    """Whether over a twentieth of some type's mentions lie too far from an anchor to be read."""
    if settings.context is None or not types:
        return False
    size = len(settings.schema.entity_types)
    hidden, total = np.zeros(size), np.zeros(size)
    for labelled in notes:
        mentions = labelled.mentions
        anchors = mentions.spans[mentions.types == anchor_number(settings.schema)]
        is_read = labelled.note.around(anchors, settings.context)[mentions.starts]
        hidden += np.bincount(mentions.types[~is_read], minlength=size)
        total += np.bincount(mentions.types, minlength=size)
    return bool((hidden > total / 20)[np.isin(settings.schema.entity_types, types)].any())


def packs(notes: Iterable[LabelledNote], settings: JointSettings, seed: int) -> list[Pack]:
    stretches = [stretch for labelled in notes for stretch in _stretches(labelled, settings)]
    shuffled = (stretches[at] for at in np.random.default_rng(seed).permutation(len(stretches)))
    return list(map(Pack, batches_within(shuffled, PACK_TOKENS, lambda stretch: stretch.cost)))


def _stretches(labelled: LabelledNote, settings: JointSettings) -> Iterator[Stretch]:
    """Cut at sentences and lines, and where possible through no gold link."""
    note, passages, mentions = labelled.note, labelled.passages(settings), labelled.mentions
    costs = np.append(0, np.where(passages, 1, _UNREAD_COST).cumsum())
    joined = labelled.links[:, :2]
    starts, ends = mentions.starts[joined].min(1), mentions.ends[joined].max(1)
    crossed = concatenated_ranges(starts + 1, ends - starts - 1)
    cuts = np.setdiff1d(np.union1d(note.breaks.sentences, note.breaks.lines), crossed)
    longest = 2 * max([_STRETCH_TOKENS, *settings.max_lengths.values()])
    first = 0
    while first < len(note):
        left = costs[-1] - costs[first]
        size = left / max(1, round(left / _STRETCH_TOKENS))
        at = min(np.searchsorted(costs[cuts], costs[first] + size - 1e-6), len(cuts) - 1)
        last = min(int(cuts[at]), int(np.searchsorted(costs, costs[first] + longest)))
        yield Stretch(labelled, first, last, passages, int(costs[last] - costs[first]) + 2)
        first = last
