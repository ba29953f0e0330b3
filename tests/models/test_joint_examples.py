"""What the joint model's training steps read, and what adds to their loss."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from notes import note

from medrel.inference.joint.mentions import find_pairs
from medrel.inference.joint.notes import PreparedNote
from medrel.inference.loading import load_model
from medrel.models.joint.examples import labelled_notes, packs
from medrel.models.tag_head import IGNORED


@pytest.fixture(scope="module")
def starter():
    return load_model("starter", device="cpu")


def labelled(starter, *notes):
    return labelled_notes([PreparedNote.of(n, starter.tokenizer) for n in notes], starter.schema)


@pytest.mark.parametrize("corpus", ["same", "other"])
def test_what_a_corpus_never_labels_adds_no_loss(starter, corpus):
    full = note("{aspirin|Drug} {daily|Frequency} for {pain|Reason}", ("Reason-Drug", 3, 1))
    partial = note("{aspirin|Drug} daily for {pain|Reason}")
    notes = (replace(n, meta={"corpus": name}) for n, name in ((full, "same"), (partial, corpus)))
    _, second = labelled(starter, *notes)
    ignored = (second.tags[..., 0] == IGNORED).all(0)
    learned = {
        name for name, out in zip(starter.schema.entity_types, ignored, strict=True) if not out
    }
    pairs = find_pairs(second.note, second.mentions, starter.settings)
    _, counted = second.link_targets(np.arange(2), pairs)
    assert learned == {"Drug", "Reason", *["Frequency"] * (corpus == "same")}
    assert counted.sum() == (corpus == "same")


def test_the_amount_of_context_does_not_give_a_drug_away(starter):
    filler = "The lungs are clear. " * 40
    (example,) = labelled(starter, note(f"{filler}Takes {{aspirin|Drug}}. {filler}{filler}"))
    ((stretch,),) = packs([example], starter.settings, seed=0)
    drug, alarm = example.mentions.starts[0], len(example.note) - 40
    screened = np.where(np.arange(len(example.note)) == alarm, 3.0, -9.0)
    torch.manual_seed(0)
    read = np.array([stretch.draw_tokens(screened, starter.settings.context) for _ in range(100)])
    for token in (drug, alarm):
        assert read[:, token].all()
        assert 0.3 < read[:, token - 30].mean() < 0.95
