"""Runs of `--architecture joint`."""

import json
from dataclasses import replace

import pytest

import run_relation
from data_builders.sample import load_sample
from medrel.cli import main as medrel
from medrel.formats import read_documents, write_documents
from medrel.inference.loading import load_model
from medrel.scoring import score_documents


def results_in(folder):
    return json.loads((folder / "all_results.json").read_text())


def with_statuses(note, relations=True):
    """A status that the drug's first letter settles, so that a tiny model can learn it."""
    entities = tuple(
        replace(e, attributes={"status": "active" if note.text[e.start].isupper() else "past"})
        if e.type == "Drug"
        else e
        for e in note.entities
    )
    return replace(note, entities=entities, relations=note.relations if relations else ())


def write_corpus(folder, relations=True):
    for part, count in (("train", 10), ("test", 3)):
        notes = [with_statuses(note, relations) for note in load_sample("n2c2")[part][:count]]
        write_documents(notes, folder / f"{part}.jsonl", "jsonl")
    return f"--dataset jsonl --data_dir {folder}"


def test_a_run_scores_both_ways_what_extraction_would_give(trained, capsys):
    folder, gold = trained("joint"), load_sample("n2c2")["test"]
    results, model = results_in(folder), load_model(folder, device="cpu")
    found = model.annotate([replace(note, entities=(), relations=()) for note in gold])
    written = read_documents(folder.with_name("model-predictions"))
    assert score_documents(found, written)["relations"].overall.f1 == 1
    for task, table in score_documents(gold, found).items():
        assert results[f"predict_from_text_{task}_f1"] == pytest.approx(table.overall.f1)
    linked = load_model(folder, "relations", device="cpu").annotate(gold)
    assert results["predict_f1"] == pytest.approx(
        score_documents(gold, linked)["relations"].overall.f1
    )
    assert 0 < results["predict_from_text_relations_f1"] < results["predict_f1"]
    card = (folder / "README.md").read_text()
    for title in ("relations, given the mentions", "mentions, from raw text", "`--model`"):
        assert title in card

    medrel(["export", str(folder), "--out", str(folder.with_name("exported"))])
    assert "is ready" in capsys.readouterr().out
    assert not folder.with_name("exported").exists()


def test_a_corpus_without_relations_teaches_mentions_and_attributes(tiny_encoder, tmp_path, capsys):
    out, hub = tmp_path / "out", tmp_path / "hub"
    run_relation.main(
        f"{write_corpus(tmp_path / 'data', relations=False)} --architecture joint --sampler edge "
        f"--model_name_or_path {tiny_encoder} --output_dir {out} --num_train_epochs 5 "
        f"--learning_rate 4e-3 --load_best_model_at_end --push_to_hub --hub_dir {hub}".split()
    )
    results, shown = results_in(out), capsys.readouterr().out
    assert 0.6 < results["predict_attribute_status_f1"] <= 1
    assert {"predict_from_text_entities_f1", "eval_from_text_entities_Drug_f1"} <= set(results)
    assert not {"predict_f1", "predict_from_text_relations_f1", "predict_coverage"} & set(results)
    for report in (shown, (out / "README.md").read_text()):
        assert "status: past" in report and "relations, given" not in report
    pushed = {path.name for path in (hub / "models/jsonl-joint").iterdir()}
    assert {"screen.onnx", "encoder.onnx", "heads.onnx"} <= pushed


def test_a_model_that_sets_no_attributes_gets_no_credit_for_the_gold_ones(tmp_path):
    flags = f"{write_corpus(tmp_path / 'data')} --architecture svm --output_dir {tmp_path}/out"
    run_relation.main(flags.split())
    assert not any("attribute" in key for key in results_in(tmp_path / "out"))
    predicted = read_documents(tmp_path / "out-predictions/predictions.jsonl")
    assert not any(entity.attributes for note in predicted for entity in note.entities)
