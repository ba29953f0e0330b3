import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from notes import crowded_notes, links, note, untrained

import run_relation
from data_builders.sample import load_sample
from medrel import Document
from medrel.formats import write_documents
from medrel.inference.candidates import pair_lengths
from medrel.inference.relations import choose_relations
from medrel.models.calibration import fit_calibration
from medrel.models.loading import load_model
from medrel.models.relation_head import range_max
from medrel.models.shared.blocks import blocks_of, collate_blocks
from medrel.models.shared.model import SharedModel
from medrel.models.shared.tagged_note import TaggedNote
from medrel.text.tokens import tokenize_notes


@pytest.fixture(scope="module")
def model(tiny_encoder):
    """With no threshold, every pair that it scores becomes a relation."""
    return untrained(SharedModel, tiny_encoder, reach=60, threshold=0.0, window=16)


def blocks_in(model, document, size):
    (pairs,) = model.pairs_in([document])
    tagged = TaggedNote.of(pairs.note, model.schema, model.brackets[0])
    return pairs, list(blocks_of(tagged, pairs.candidates, size))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(document=crowded_notes(), size=st.integers(1, 80), window=st.integers(1, 40))
def test_each_candidate_is_in_one_block_that_holds_all_its_text(model, document, size, window):
    pairs, blocks = blocks_in(model, document, size)
    assert sorted(row for block in blocks for row in block.rows) == list(
        range(len(pairs.candidates))
    )
    if not blocks:
        return
    batch = collate_blocks(blocks, lambda: window)
    assert batch["lengths"].max() <= window
    assert batch["lengths"].sum() == len(batch["ids"])
    tagged, rows = blocks[0].note, np.concatenate([block.rows for block in blocks])
    for row, spans in zip(rows, batch["spans"][batch["pairs"]], strict=True):
        entities = [pairs.candidates.heads[row], pairs.candidates.tails[row]]
        in_note = tagged.ids[tagged.starts[entities].min() : tagged.ends[entities].max()]
        assert batch["ids"][spans.min() : spans.max()].tolist() == in_note.tolist()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(document=crowded_notes())
def test_every_candidate_is_scored_exactly_once(model, document):
    (pairs,) = model.pairs_in([document])
    ids = [entity.id for entity in document.entities]
    candidates = zip(pairs.candidates.heads, pairs.candidates.tails, strict=True)
    scored = [(r.head, r.tail) for r in model.annotate([document])[0].relations]
    assert scored == [(ids[head], ids[tail]) for head, tail in candidates]


def test_a_dense_list_longer_than_a_block_is_scored_in_full(model):
    document = note("{a|Drug} {5|Strength}{b|Route}\n" * 1200)
    (pairs,) = model.pairs_in([document])
    (found,) = model.annotate([document])
    assert len(links(found)) == len(found.relations) == len(pairs.candidates) > 80_000


def test_reach_may_exceed_the_encoder(tiny_encoder):
    model = untrained(SharedModel, tiny_encoder, reach=700, threshold=0.0)
    document = note("{warfarin|Drug} " + ("{daily|Frequency} " + "and " * 18) * 30 + "{rash|ADE}")
    assert ("ADE-Drug", "T32", "T1") in links(model.annotate([document])[0])


def test_text_without_candidates_is_not_encoded(model):
    filler = "Nothing else to report. " * 200
    pair = "{Warfarin|Drug} caused {rash|ADE}. "
    _, (block,) = blocks_in(model, note(filler + pair + filler + "{Aspirin|Drug}. " + filler), 4096)
    _, (alone,) = blocks_in(model, note(pair), 4096)
    assert block.note.ids[block.positions].tolist() == alone.note.ids.tolist()


def test_a_note_gets_the_same_result_alone_as_in_a_batch(trained):
    model = load_model(trained("shared"))
    notes = [*load_sample("n2c2")["test"], Document("empty", "")]
    together = model.annotate(notes)
    assert sum(len(document.relations) for document in together) > 100
    for document, in_batch in zip(notes, together, strict=True):
        assert links(model.annotate([document])[0]) == pytest.approx(links(in_batch), abs=1e-4)


def test_only_sampled_pairs_enter_the_loss(model):
    document = note("{rash|ADE} {a|Drug} {b|Drug} {c|Drug}", ("ADE-Drug", 1, 2))
    (example,) = model.training_examples(
        tokenize_notes([document], model.tokenizer), {"n1": {("T1", "T2"), ("T1", "T4")}}
    )
    assert example.in_loss.any(axis=1).tolist() == [True, False, True]
    assert example.gold.any(axis=1).tolist() == [True, False, False]


def test_an_unlinked_attribute_goes_to_its_best_partner_if_that_is_plausible():
    probabilities = [[0.3, 0.25], [0.25, 0], [0.1, 0], [0.9, 0.6], [0.3, 0], [0.45, 0.42]]
    heads = np.array([0, 0, 1, 2, 2, 2])
    chosen = choose_relations(np.array(probabilities, dtype=np.float32), heads, 0.4)
    assert np.argwhere(chosen).tolist() == [[0, 0], [3, 0], [3, 1], [5, 0]]


def test_range_max_equals_the_plain_maximum():
    vectors = torch.randn(37, 3, generator=torch.Generator().manual_seed(0))
    ranges = [(start, end) for start in range(38) for end in range(38)]
    expected = [vectors[a:b].amax(0) if a < b else torch.zeros(3) for a, b in ranges]
    assert torch.equal(range_max(vectors, *torch.tensor(ranges).T), torch.stack(expected))


def test_calibration_undoes_overconfidence():
    generator = np.random.default_rng(0)
    honest = generator.normal(0, 2, 20_000)
    gold = generator.random(20_000) < 1 / (1 + np.exp(-honest))
    assert fit_calibration(2 * honest + 1, gold) == pytest.approx([0.5, -0.5], abs=0.05)


def distant_note(number):
    """Only a word beside each of four drugs says which one is to blame."""
    rng = random.Random(number)
    drugs = rng.sample(["warfarin", "metformin", "lisinopril", "aspirin", "prednisone"], 4)
    culprit = rng.randrange(2)
    text = ""
    for position, drug in enumerate(drugs):
        text += f"{'Started' if position == culprit else 'Continue'} {{{drug}|Drug}}. "
        text += "No change in the plan today. " * (rng.randint(21, 24) if position % 2 else 1)
    text += f"The new drug caused {{{rng.choice(['rash', 'nausea'])}|ADE}}."
    return note(text, ("ADE-Drug", 5, culprit + 1), id=str(number))


def test_an_event_300_tokens_from_its_drug_is_learned_and_found(tiny_encoder, tmp_path):
    test = [distant_note(number) for number in range(30)]
    write_documents(test, tmp_path / "test", "brat")
    write_documents(map(distant_note, range(30, 90)), tmp_path / "train", "brat")
    out = tmp_path / "model"
    run_relation.main(
        f"--dataset brat --data_dir {tmp_path} --architecture shared --output_dir {out} "
        f"--model_name_or_path {tiny_encoder} --learning_rate 3e-3 --num_train_epochs 5 "
        "--max_seq_length 512 --eval_strategy no --save_strategy no".split()
    )
    for pairs in load_model(out).pairs_in(test):
        assert pair_lengths(pairs.note, pairs.candidates.heads, pairs.candidates.tails)[1] > 300
    assert json.loads((out / "all_results.json").read_text())["predict_f1"] > 0.9


def test_adjacent_mentions_give_every_weight_a_gradient(tiny_encoder):
    """Two processes would stop, waiting for it."""
    model = untrained(SharedModel, tiny_encoder, reach=40).train()
    examples = model.examples(model.pairs_in([note("{aspirin|Drug} {daily|Frequency}")]))
    model(**model.collate(examples))["loss"].backward()
    assert not [name for name, w in model.named_parameters() if w.requires_grad and w.grad is None]
