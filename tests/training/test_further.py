"""Training a trained model further."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from notes import note, untrained

import run_ner
import run_relation
from data_builders.sample import load_sample
from medrel.formats import write_documents
from medrel.models.joint.model import JointModel
from medrel.models.loading import load_model
from medrel.schema import CLINICAL, Schema
from medrel.training.further import Replay

NEW_LABELS = note("{Aspirin|Drug} for a month, by {Dr Ng|Author}.", ("Author-Drug", 2, 1), id="new")


def stored(folder, name="config"):
    return json.loads((folder / f"{name}.json").read_text())


def findings(model, notes):
    return {
        key: item.score
        for found in model.annotate(notes)
        for key, item in (
            *(((found.id, e.type, e.spans), e) for e in found.entities),
            *(((found.id, r.type, r.head, r.tail), r) for r in found.relations),
        )
    }


def without(document, *types):
    entities = tuple(e for e in document.entities if e.type not in types)
    kept = {entity.id for entity in entities}
    relations = tuple(r for r in document.relations if {r.head, r.tail} <= kept)
    return replace(document, entities=entities, relations=relations)


@pytest.fixture
def train(tmp_path):
    """Trains a model further on some notes, which serve as the test notes too."""

    def run(start, notes, flags="", name="out"):
        data = tmp_path / f"{name}-data"
        write_documents(notes, data / "train.jsonl", "jsonl")
        write_documents(load_sample("n2c2")["test"][:3], data / "test.jsonl", "jsonl")
        script = run_ner if stored(start)["model_type"] == "medrel-transformer" else run_relation
        script.main(
            f"--dataset jsonl --data_dir {data} --model_name_or_path {start} --eval_strategy no "
            f"--save_strategy no --output_dir {tmp_path / name} {flags}".split()
        )
        return tmp_path / name

    return run


@pytest.mark.parametrize("architecture", ["joint", "shared", "pair", "transformer"])
def test_before_it_learns_it_predicts_as_the_starting_model(trained, train, capsys, architecture):
    start, sample = trained(architecture), load_sample("n2c2")
    notes = [without(n, "ADE", "Reason", "Route") for n in sample["train"][:3]] + [NEW_LABELS]
    capsys.readouterr()
    # The warm-up gives the first step a rate of 0.
    out = train(start, notes, "--max_steps 1 --warmup_steps 1 --data_seed 0")
    before, after = load_model(start), load_model(out)
    test = sample["test"][:3]
    first, second = (m.annotator if architecture == "joint" else m for m in (before, after))
    assert findings(second, test) == pytest.approx(findings(first, test), abs=1e-3)
    assert any(findings(first, test).values())

    assert after.schema.entity_types == (*before.schema.entity_types, "Author")
    assert after.schema.relation_types[:-1] == before.schema.relation_types
    for name, length in stored(start).get("reach", {}).items():
        assert after.config.reach[name] >= length
    for fitted in ("calibration", "threshold", "screen_threshold", "precision"):
        assert stored(out).get(fitted) == stored(start).get(fitted)
    results = stored(out, "all_results")
    assert results["before_predict_f1"] == pytest.approx(results["predict_f1"], abs=0.02)
    assert "F1 before" in capsys.readouterr().out
    assert stored(out)["provenance"]["notice"] is None


def test_attribute_values_keep_their_weights_by_name(tiny_encoder):
    model = untrained(JointModel, tiny_encoder, 40, CLINICAL)
    torch.nn.init.normal_(model.head.attributes.output.weight)
    given = note("{Aspirin|Drug} caused {rash|ADE}; {warfarin|Drug} did not.")
    drug, event, _ = given.entities
    # A new value of the first attribute moves all those of the second.
    added = (
        replace(event, attributes={"assertion": "aaa"}),
        replace(drug, attributes={"status": "z"}),
    )
    longer = model.extended(Schema.infer([replace(given, entities=added)]), {})
    assert [a.values[-1] for a in longer.schema.attributes] == ["aaa", "z"]
    before, after = (m.annotate([given])[0].entities for m in (model, longer))
    for old, new in zip(before, after, strict=True):
        assert new.attributes == old.attributes != {}
        assert new.attribute_scores == pytest.approx(old.attribute_scores, abs=0.01)


@pytest.mark.parametrize("architecture", ["transformer", "shared"])
def test_a_type_that_the_new_notes_lack_is_not_unlearned(trained, train, architecture):
    notes = load_sample("n2c2")["train"][:5]
    if architecture == "transformer":
        notes, key = [without(n, "Frequency") for n in notes], "predict_Frequency_f1"
    else:  # The mentions stay, so their pairs would pass for negatives.
        kept = [tuple(r for r in n.relations if r.type != "Frequency-Drug") for n in notes]
        notes = [replace(n, relations=relations) for n, relations in zip(notes, kept, strict=True)]
        key = "predict_Frequency-Drug_f1"
    out = train(trained(architecture), notes, "--max_steps 30 --learning_rate 1e-3")
    results = stored(out, "all_results")
    assert stored(out)["provenance"]["replay"] == "self"
    assert results[key] > results[f"before_{key}"] - 0.2 > 0.4


def test_the_starters_descendants_replay_its_notes_and_name_their_lineage(
    trained, train, tmp_path, capsys
):
    copy = shutil.copytree(trained("shared"), tmp_path / "copy")
    config = stored(copy)
    config["provenance"] |= {"name": "starter", "notice": None}
    (copy / "config.json").write_text(json.dumps(config))
    notes = load_sample("n2c2")["train"][:3]
    first = train(copy, notes, "--max_steps 1 --replay none", "cardiology")
    second = train(first, notes, "--max_steps 1", "oncology")
    assert [stored(out)["provenance"]["replay"] for out in (first, second)] == ["none", "labelled"]
    counts = [stored(out, "all_results")["train_examples"] for out in (first, second)]
    assert counts[1] == 2 * counts[0]
    card = (second / "README.md").read_text()
    encoder = config["provenance"]["encoder"]
    rows = [f"| {encoder} | The pretrained", "| starter | n2c2 |", "| cardiology | jsonl | 2 |"]
    assert card.index(rows[0]) < card.index(rows[1]) < card.index(rows[2])
    assert str(tmp_path) not in card + (second / "config.json").read_text()


def test_each_epoch_replays_other_examples_and_a_resumed_run_the_same(trained, train, tmp_path):
    examples = Replay(["new"], list("abcde"), per_epoch=2, epoch=2)
    assert list(examples) == ["new", "e", "a"]

    notes, flags = load_sample("n2c2")["train"][:3], "--replay labelled --num_train_epochs 2"
    whole = train(trained("shared"), notes, f"{flags} --save_strategy epoch", "whole")
    first = min(whole.glob("checkpoint-*"), key=lambda path: (len(path.name), path))
    resumed = train(trained("shared"), notes, f"{flags} --resume_from_checkpoint {first}")
    assert (whole / "model.safetensors").read_bytes() == (
        resumed / "model.safetensors"
    ).read_bytes()


def test_screening_stops_if_it_would_hide_a_new_type(tiny_encoder):
    model = untrained(JointModel, tiny_encoder, 40, context=[8, 8], screen_threshold=-1.0)
    far = note("{Aspirin|Drug} daily. " + "No change. " * 30 + "Seen by {Dr Ng|Author}.")
    for notes, context in (([NEW_LABELS], [8, 8]), ([far], None)):
        longer = model.extended(Schema.infer(notes), {"lineage": [{}]})
        longer.training_examples(notes, None, seed=0)
        assert longer.config.context == context


def test_after_a_few_notes_the_weights_are_averaged_with_the_starting_ones(trained, train):
    start, notes = trained("joint"), load_sample("n2c2")["train"][:2]
    flags = "--max_steps 3 --replay self"
    averaged = train(start, notes, flags)
    rate = stored(averaged)["provenance"]["settings"]["learning_rate"]
    whole = train(start, notes, f"{flags} --learning_rate {rate}", name="whole")
    first, middle, last = (load_model(f).head.types.weight for f in (start, averaged, whole))
    assert not torch.allclose(first, last, atol=1e-5)
    assert torch.allclose(middle, (first + last) / 2, atol=1e-6)
