import json
from itertools import product

import numpy as np
import pytest
import torch
from notes import mentions, note

import run_ner
from data_builders.sample import load_sample
from medrel import Document, MedrelError
from medrel.models.baselines.bilstm_crf import BiLstm, BilstmCrf
from medrel.models.baselines.crf import Crf
from medrel.models.baselines.word_vectors import read_word_vectors
from medrel.models.loading import load_model
from medrel.schema import N2C2
from medrel.text.words import Words, normalized


def test_tokenisation_follows_the_paper():
    words = Words.of("2mg for 5days, nontender; Noncontributory none 0.5").spellings
    assert " ".join(words) == "2 mg for 5 days , non tender ; Non contributory none 0.5"
    assert [normalized(word) for word in ("0.5", "Twenty", "Days")] == ["NUM", "NUM", "days"]


def test_the_crf_agrees_with_enumerating_every_path():
    torch.manual_seed(0)
    crf = Crf(3).requires_grad_(False)
    crf.transitions.normal_()
    crf.starts.normal_()
    emissions, lengths = torch.randn(3, 4, 3), [4, 1, 3]
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    best, marginals = crf.best_tags(emissions, mask), crf.marginals(emissions, mask)
    for row, length in enumerate(lengths):
        paths = torch.tensor(list(product(range(3), repeat=length)))
        scores = emissions[row, range(length), paths].sum(1) + crf.starts[paths[:, 0]]
        scores += crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        assert best[row, :length].tolist() == paths[scores.argmax()].tolist()
        likelihood = crf.log_likelihood(emissions, best, mask)[row]
        torch.testing.assert_close(likelihood, scores.log_softmax(0).max())
        partly = crf.log_likelihood(emissions, torch.tensor([[1, -1, -1, -1]] * 3), mask)[row]
        torch.testing.assert_close(partly.exp(), marginals[row, 0, 1])
        torch.testing.assert_close(marginals[row, 0, 1], scores.softmax(0)[paths[:, 0] == 1].sum())


def test_padding_does_not_reach_the_backward_lstm():
    lstm, rows = BiLstm(3, 2), torch.randn(2, 5, 3)
    padded = torch.cat(lstm(rows, torch.tensor([5, 2])), dim=2)[1, :2]
    torch.testing.assert_close(padded, torch.cat(lstm(rows[1:, :2], torch.tensor([2])), dim=2)[0])


def test_it_learns_the_sample_and_reloads(trained):
    folder = trained("bilstm-crf")
    assert json.loads((folder / "all_results.json").read_text())["predict_f1"] > 0.6
    empty, found = load_model(folder).annotate(
        [Document("a", ""), Document("b", "Continue lisinopril 10 mg daily.")]
    )
    assert not empty.entities
    assert {("Drug", "lisinopril"), ("Strength", "10 mg")} <= mentions(found)
    assert all(0 < entity.score <= 1 for entity in found.entities)


def test_rare_words_and_affixes_are_unknown():
    notes = [note("rash " * 5 + "Qzxvy " * 50 * (n < 2), id=str(n)) for n in range(5)]
    model = BilstmCrf.for_notes(notes, {}, 10, schema=N2C2.to_dict())
    batch = model.collate(model.examples([note("rash Qzxvy")]))
    for name in ("word", "prefix", "suffix"):
        assert batch[name].tolist() == [1, 0]
    assert not batch["character"][1].any()


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_word2vec_files_are_read(tmp_path, name):
    vectors = {"Rash": [9.0, 9.0], "rash": [0.5, -1.0], "Café": [2.0, 32.0]}
    rows = [
        np.array(vector, "<f4").tobytes() if "bin" in name else b"%f %f \r" % tuple(vector)
        for vector in vectors.values()
    ]
    lines = [word.encode() + b" " + row + b"\n" for word, row in zip(vectors, rows, strict=True)]
    (tmp_path / name).write_bytes(b"3 2\n" + b"".join(lines))
    read = {word: vector.tolist() for word, vector in read_word_vectors(tmp_path / name).items()}
    assert read == {"rash": [0.5, -1.0], "café": [2.0, 32.0]}
    (tmp_path / name).write_bytes(b"3 2\n" + b"".join(lines[:2]))
    with pytest.raises(MedrelError, match="announces 3 vectors, but holds 2"):
        read_word_vectors(tmp_path / name)


def test_defaults_are_the_papers_with_vectors_and_early_stopping(tmp_path):
    (tmp_path / "v.txt").write_text("2 4\nzorvex 1 2 3 4\ndaily 0 1 0 1\n")
    out = tmp_path / "model"
    run_ner.main(
        f"--dataset made --architecture bilstm-crf --word_vectors {tmp_path}/v.txt --patience 2 "
        f"--output_dir {out} --max_grad_norm 1e-12 --per_device_train_batch_size 200".split()
    )
    history = json.loads((out / "trainer_state.json").read_text())["log_history"]
    rates = [entry["learning_rate"] for entry in history if "learning_rate" in entry]
    assert rates == pytest.approx([0.1, 0.099, 0.09801])
    model = load_model(out)
    (row,) = model.vocabularies["pretrained"].numbers(["zorvex"])
    assert model.tables["pretrained"].weight[row].tolist() == [1, 2, 3, 4]
    assert len(model.annotate(load_sample("made")["test"])) == 14
