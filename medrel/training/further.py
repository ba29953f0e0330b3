"""Training a trained model further, without unlearning what the new notes do not show."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from transformers import TrainerCallback, TrainerState

from medrel.document import Document
from medrel.inference.components import MENTIONS
from medrel.models.base import NoteModel
from medrel.models.encoder_model import EncoderModel
from medrel.schema import CLINICAL, Schema
from medrel.training.run import Run

_MOST_REPLAYED = 200
"""Replayed examples in an epoch. Below this, there are as many as new ones."""
_NOTES_AT_ONCE = 50
_JOINT_STEPS, _JOINT_EPOCHS = 320, (3, 8)
"""A joint model's default steps, which take two cores a few minutes, within these epochs."""
_NOTES_TO_TRUST = 100
"""A model that learned from fewer is averaged with the one that it started from."""

ExampleMaker = Callable[[Sequence[Document]], Sequence[Any]]


@dataclass
class Replay(TrainerCallback):
    """A training set of the new examples and, in each epoch, other replayed ones.

    Attributes:
        new: The examples from the user's notes.
        replayed: The examples to draw from, in order.
        per_epoch: How many of them an epoch has.
    """

    new: Sequence[Any]
    replayed: Sequence[Any]
    per_epoch: int
    epoch: int = 0

    def __len__(self) -> int:
        return len(self.new) + self.per_epoch

    def __getitem__(self, index: int) -> Any:
        if index < len(self.new):
            return self.new[index]
        if index >= len(self):
            raise IndexError(index)
        place = self.epoch * self.per_epoch + index - len(self.new)
        return self.replayed[place % len(self.replayed)]

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self.epoch = int(state.epoch or 0)


def with_replay(
    run: Run,
    model: EncoderModel,
    start: EncoderModel,
    examples: Sequence[Any],
    make_examples: ExampleMaker,
    bundled_notes: Callable[[str], list[Document]],
) -> Any:
    """The training set for `model`, which begins as `start`. Also sizes a joint model's run.

    Args:
        examples: Those of the new notes.
        make_examples: Turns further notes into examples.
        bundled_notes: Reads a part of the bundled invented notes.
    """
    mode = run.arguments.replay or _default_replay(model, start, run.training_notes)
    per_epoch = 0 if mode == "none" else min(len(examples), _MOST_REPLAYED)
    if model.architecture == "joint" and "num_train_epochs" not in run.given and examples:
        epochs = _JOINT_STEPS // (len(examples) + per_epoch)
        run.args.num_train_epochs = min(max(epochs, _JOINT_EPOCHS[0]), _JOINT_EPOCHS[1])

    replayed: list[Any] = []
    if per_epoch:
        wanted = per_epoch * run.epochs_over(len(examples) + per_epoch)
        for notes in _shuffled(bundled_notes("train"), run):
            replayed += make_examples(start.deployed().annotate(notes) if mode == "self" else notes)
            if len(replayed) >= wanted:
                break
    model.config.provenance |= {"replay": mode if replayed else "none"}
    if not replayed:
        return examples
    labels = "the starting model's labels" if mode == "self" else "their own labels"
    run.say(f"Replaying the bundled invented notes, with {labels}.")
    return Replay(examples, replayed, min(per_epoch, len(replayed)))


def average_with_start(run: Run, model: NoteModel, start: NoteModel) -> None:
    """Move a joint model that learned from a few notes halfway back to its starting weights.

    That keeps most of what it gained on those notes, and undoes most of what it lost on others.
    """
    provenance = model.config.provenance
    is_gentle = provenance.get("replay", "none") != "none" and "learning_rate" not in run.given
    is_alike = model.architecture == "joint" and model.schema == start.schema
    if is_gentle and is_alike and len(run.training_notes) < _NOTES_TO_TRUST:
        earlier = start.state_dict()
        for name, weights in model.named_parameters():
            weights.data.lerp_(earlier[name].to(weights), 0.5)
        run.say("With so few notes, the weights are averaged with the starting model's.")


def _default_replay(model: EncoderModel, start: EncoderModel, notes: Sequence[Document]) -> str:
    """The bundled notes' labels suit the starter's descendants, if they hold all that is lacking.

    Any other model's own labels repeat its mistakes, so they are used only if a label is lacking.
    """
    lacking = _labels(start.schema, start) - _labels(Schema.infer(notes), start)
    if any(ancestor["starter"] for ancestor in model.config.provenance["lineage"]):
        return "labelled" if lacking <= _labels(CLINICAL, start) else "self"
    return "self" if lacking else "none"


def _labels(schema: Schema, model: EncoderModel) -> set[tuple[str, ...]]:
    """Those of a schema's labels that a model of this kind learns."""
    mentions = {("mention", name) for name in schema.entity_types}
    links = {("link", name) for name in schema.relation_names}
    if model.architecture != "joint":
        return {*(mentions if MENTIONS in model.sets else links)}
    values = {("attribute", a.name, value) for a in schema.attributes for value in a.values}
    return {*mentions, *links, *values}


def _shuffled(notes: Sequence[Document], run: Run) -> Iterator[list[Document]]:
    """The notes in random batches, without any that the corpus holds itself."""
    own = {note.text for part in run.corpus.notes.values() for note in part}
    others = [note for note in notes if note.text not in own]
    random.Random(run.args.seed).shuffle(others)
    for first in range(0, len(others), _NOTES_AT_ONCE):
        yield others[first : first + _NOTES_AT_ONCE]
