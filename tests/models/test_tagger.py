import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from notes import crowded_notes, mentions, note, untrained

import run_ner
from data_builders.sample import load_sample
from medrel import Document, Entity
from medrel.formats import read_documents, write_documents
from medrel.models.baselines.bilstm_crf import BilstmCrf
from medrel.models.loading import load_model
from medrel.models.tag_head import IGNORED
from medrel.models.tagger import Tagger
from medrel.schema import N2C2


@pytest.fixture(scope="module")
def tagger(tiny_encoder):
    return untrained(Tagger, tiny_encoder, window=48)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(document=crowded_notes())
def test_windows_overlap_and_answer_for_each_token_once(tagger, document):
    windows = tagger.examples([document])
    assert all(len(window) <= 48 for window in windows)
    owned = [token for window in windows for token in window.ids[window.own]]
    assert owned == tagger._tokens(document).ids.tolist()
    assert all(window.own.start > 0 for window in windows[1:])
    assert sum(np.sum(window.tags[:, 0, 0] >= 0) for window in windows) == len(owned)


@pytest.mark.parametrize(
    "markup",
    [
        "{40|Strength}{mg|Form} x{3|Dosage}",
        "a\r\n{dry\r\ncough|ADE}\r\n",
        "😀{café|Drug} 😀 {cafe\u0301|Drug}, {İbuprofen|Drug}",
        "[SEP] {warfarin|Drug}",
    ],
)
def test_boundaries_are_exact(tagger, markup):
    document = note(markup)
    (found,) = tagger.best_possible([document])
    assert [e.spans for e in found.entities] == [e.spans for e in document.entities]


def test_it_finds_a_drug_at_the_very_end_of_a_long_note(trained):
    text = "No change in the plan today. " * 1500 + "Continue lisinopril"
    (found,) = load_model(trained("transformer")).annotate([Document("long", text)])
    last = found.entities[-1]
    assert (last.type, last.spans) == ("Drug", ((len(text) - 10, len(text)),))
    assert 0 < last.score <= 1


def test_a_note_gets_the_same_mentions_alone_as_in_a_batch(trained):
    tagger = load_model(trained("transformer"))
    notes = [Document("empty", ""), *load_sample("n2c2")["test"][:5], Document("blank", " \n")]
    together = tagger.annotate(notes)
    assert [bool(document.entities) for document in together] == [False, *[True] * 5, False]
    assert [mentions(tagger.annotate([d])[0]) for d in notes] == list(map(mentions, together))


def test_coinciding_mentions_are_learned_and_broken_ones_are_misses(tiny_encoder, tmp_path):
    plain = note("Had {nausea|ADE}, so took {ondansetron|Drug}.")
    reason = Entity("T3", "Reason", plain.entities[0].spans)
    both = replace(plain, entities=(*plain.entities, reason))
    broken = replace(both, entities=(*both.entities, Entity("T4", "Drug", ((0, 3), (12, 14)))))
    write_documents([replace(both, id=str(n)) for n in range(40)], tmp_path / "train", "brat")
    write_documents([broken], tmp_path / "test", "brat")
    out = tmp_path / "model"
    run_ner.main(
        f"--dataset brat --data_dir {tmp_path} --model_name_or_path {tiny_encoder} "
        f"--output_dir {out} --learning_rate 1e-2 --save_strategy no".split()
    )
    (found,) = read_documents(f"{out}-predictions")
    assert mentions(found) == mentions(both)
    results = json.loads((out / "all_results.json").read_text())
    assert (results["predict_unreachable"], results["predict_recall"]) == (1, 0.75)
    assert results["predict_relaxed_precision"] == 1


def test_mentions_that_tags_cannot_express_add_no_loss(tiny_encoder):
    document = note("{pain|ADE} in the {chest|ADE} after {aspirin|Drug} and {warfarin|Drug}")
    pain, chest, aspirin, warfarin = document.entities
    broken = replace(pain, spans=(*pain.spans, *chest.spans))
    document = replace(document, entities=(broken, replace(aspirin, mismatched=True), warfarin))
    (window,) = untrained(Tagger, tiny_encoder).examples([document])
    drug, event = (window.tags[:, N2C2.entity_types.index(name), 0] for name in ("Drug", "ADE"))
    assert event.tolist() == [IGNORED, 0, 0, IGNORED, 0, 0, 0, 0]
    assert drug.tolist() == [0, 0, 0, 0, 0, IGNORED, 0, 1]
    words = BilstmCrf.for_notes([document], {}, 1, schema=N2C2.to_dict())
    (sentence,) = words.examples([document])
    assert sentence.tags.tolist() == [IGNORED, 0, 0, IGNORED, 0, IGNORED, 0, 1]
