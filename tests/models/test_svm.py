import json

import numpy as np
import pytest
from notes import links, note
from scipy import sparse
from sklearn.svm import SVC

import run_ner
import run_relation
from medrel import Document
from medrel.formats import write_documents
from medrel.models.baselines.svm import Classifier
from medrel.models.baselines.svm_features import NearbyPairs
from medrel.models.baselines.vocabulary import Vocabulary
from medrel.models.loading import load_model
from medrel.schema import N2C2
from medrel.training import svm_fitting
from medrel.training.svm_fitting import fit_classifier


def test_candidates_are_three_partners_a_side_within_1000_characters():
    pairs = NearbyPairs.of(note("{a|Drug} " * 5 + "{rash|ADE} " + "{b|Drug} " * 5), N2C2)
    assert dict(zip(pairs.positions, pairs.candidates.tails, strict=True)) == {
        **{-3: 2, -2: 3, -1: 4},
        **{1: 6, 2: 7, 3: 8},
    }
    for gap, count in ((999, 1), (1000, 0)):
        assert (
            len(NearbyPairs.of(note("{a|Drug}" + " " * gap + "{b|ADE}"), N2C2).positions) == count
        )


def test_features_are_position_distances_entities_and_words():
    vocabulary = Vocabulary(2)
    vocabulary.learn(["caused", "far"])
    document = note("far " + "x " * 10 + "{a|Drug} {po|Route} caused {rash|ADE}")
    features = NearbyPairs.of(document, N2C2).features(N2C2, vocabulary).toarray()[-1]
    counts = np.expm1(features[1:]).round().tolist()
    assert features[0] == -1
    assert counts[:2] == [len(" po caused "), 2]
    assert counts[2:11] == [name == "Route" for name in N2C2.entity_types]
    words = dict(zip(["caused", "far"], vocabulary.numbers(["caused", "far"]), strict=True))
    assert (counts[10 + words["caused"]], counts[10 + words["far"]]) == (2, 0)


def test_a_stored_classifier_decides_as_scikit_learn_does():
    generator = np.random.default_rng(0)
    dense = generator.random((200, 6)) * (generator.random((200, 6)) < 0.6)
    labels = dense[:, 0] + 0.3 * generator.random(200) > 0.9
    settings, tensors = fit_classifier(sparse.csr_array(dense), labels, np.arange(200) // 10)
    classifier = Classifier(**settings)
    classifier.load_state_dict(tensors)
    stock = SVC(class_weight={True: settings["positive_weight"]}).fit(dense, labels)
    margins = classifier.margins(sparse.csr_array(dense))
    assert margins == pytest.approx(stock.decision_function(dense), abs=1e-3)


def test_it_learns_the_sample_reports_coverage_and_uses_no_pickle(trained):
    folder = trained("svm")
    results = json.loads((folder / "all_results.json").read_text())
    assert results["predict_f1"] > 0.8
    assert 0.95 < results["predict_coverage"] < 1
    assert {path.suffix for path in folder.iterdir()} == {".json", ".md", ".safetensors"}
    empty, found = load_model(folder).annotate(
        [Document("empty", ""), note("Continue {lisinopril|Drug} {10 mg|Strength} daily.")]
    )
    assert not empty.relations
    assert 0.5 < links(found)["Strength-Drug", "T2", "T1"] <= 1


@pytest.mark.parametrize(("script", "kind"), [(run_relation, "svm"), (run_ner, "bilstm-crf")])
def test_a_name_cannot_be_read_in_a_saved_model(tmp_path, script, kind):
    markup = "{warfarin|Drug} gave NAME a {rash|ADE}, and NAME took {aspirin|Drug}. "
    notes = [
        note(markup.replace("NAME", "her" if n else "Qzxvy") * 20, ("ADE-Drug", 2, 1), id=str(n))
        for n in range(4)
    ]
    write_documents(notes, tmp_path / "train", "brat")
    write_documents([note(markup)], tmp_path / "dev", "brat")
    out = tmp_path / "model"
    flags = f"--dataset brat --data_dir {tmp_path} --architecture {kind} --output_dir {out}"
    script.main([*flags.split(), "--num_train_epochs", "1"])
    model = load_model(out)
    vocabulary = model.vocabulary if kind == "svm" else model.vocabularies["word"]
    assert vocabulary.numbers(["qzxvy", "gave"]).astype(bool).tolist() == [False, True]
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert b"qzxvy" not in path.read_bytes().lower()


def test_many_candidates_are_fitted_in_shards_that_lose_little(monkeypatch):
    generator = np.random.default_rng(0)
    dense = generator.random((3000, 4))
    labels = dense[:, 0] * dense[:, 1] + 0.1 * generator.random(3000) > 0.6
    sizes, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda svc, x, y: sizes.append(len(y)) or fit(svc, x, y))
    monkeypatch.setattr(svm_fitting, "MOST_IN_ONE_FIT", 500)
    monkeypatch.setattr(svm_fitting, "MOST_CROSS_VALIDATED", 400)
    seen, unseen = slice(2000), slice(2000, None)
    settings, tensors = fit_classifier(
        sparse.csr_array(dense[seen]), labels[seen], np.arange(2000) // 10
    )
    assert max(sizes) == 500 and sum(sizes[-4:]) == 2000
    classifier = Classifier(**settings)
    classifier.load_state_dict(tensors)
    margins = classifier.margins(sparse.csr_array(dense[unseen]))
    whole = SVC(class_weight={True: settings["positive_weight"]}).fit(dense[seen], labels[seen])
    assert np.mean((margins > 0) == whole.predict(dense[unseen])) > 0.98
