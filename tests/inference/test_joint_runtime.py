"""A trained joint model's folder, in ONNX Runtime and in torch."""

import json
import shutil
from dataclasses import replace

import pytest

from data_builders.invented import invented_notes
from data_builders.sample import load_sample
from medrel import Document, MedrelError
from medrel.inference.components import ATTRIBUTES, LINKS
from medrel.inference.joint import mentions
from medrel.inference.loading import load_model
from medrel.models.loading import load_model as load_in_torch
from medrel.scoring import score_documents


@pytest.fixture(scope="module")
def starter():
    return load_model("starter", device="cpu")


@pytest.fixture(scope="module")
def notes():
    return invented_notes("train")[:6]


def test_a_finished_run_finds_in_onnx_what_it_finds_in_torch(trained):
    gold, folder = load_sample("n2c2")["test"][:8], trained("joint")
    in_torch = load_in_torch(folder, device="cpu").annotator.annotate(gold)
    in_onnx = load_model(folder, device="cpu").annotate(gold)
    assert score_documents(gold, in_onnx)["relations"].overall.f1 > 0.4
    assert score_documents(in_torch, in_onnx)["relations"].overall.f1 > 0.95


def test_a_result_depends_on_neither_neighbours_nor_cores(starter, notes, monkeypatch):
    alone = [starter.annotate([note])[0] for note in notes]
    monkeypatch.setattr("medrel.inference.joint.runtime.usable_cores", lambda: 3)
    threaded = load_model("starter", device="cpu")
    assert all(note.relations for note in alone)
    assert threaded.annotate(notes[::-1]) == alone[::-1]
    assert threaded.annotate(notes[:1]) == alone[:1]


def test_given_mentions_get_only_what_is_asked(starter, notes):
    gold = notes[0]
    bare = tuple(replace(entity, attributes={}) for entity in gold.entities)
    given = replace(gold, entities=bare, relations=gold.relations[:1])
    (described,), (linked,) = (starter.only(job).annotate([given]) for job in (ATTRIBUTES, LINKS))
    assert described.relations == given.relations
    assert [e.spans for e in described.entities] == [e.spans for e in bare]
    assert [set(e.attribute_scores) for e in described.entities] == [
        set(e.attributes) for e in gold.entities
    ]
    assert linked.entities == bare
    assert score_documents([gold], [linked])["relations"].overall.f1 > 0.8


def test_links_cross_windows_and_blocks(starter, monkeypatch):
    text = (
        "She developed a dry cough. Her lungs are clear. "
        + "Lisinopril was stopped because of this."
    )
    short = replace(starter, settings=replace(starter.settings, window=10))
    (found,) = starter.annotate([Document("n", text)])
    whole = short.only(LINKS).annotate([found])
    monkeypatch.setattr(mentions, "_BLOCK_TOKENS", 4)
    assert [relation.type for relation in whole[0].relations] == ["ADE-Drug"]
    assert short.only(LINKS).annotate([found]) == whole


@pytest.mark.parametrize(
    "text", ["", " \n", "\u200b", ".", "[SEP] [MASK]", "x" * 5000, "Normal exam."]
)
def test_a_note_with_nothing_in_it(starter, text):
    (found,) = starter.annotate([Document("n", text)])
    assert found == Document("n", text)


@pytest.mark.parametrize("name", ["encoder.onnx", "model.safetensors", "tokenizer.json"])
def test_a_damaged_folder_is_a_clear_error(trained, tmp_path, name):
    folder = shutil.copytree(trained("joint"), tmp_path / "model")
    assert json.loads((folder / "config.json").read_text())["precision"]
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(MedrelError, match="incomplete or damaged"):
        load_model(folder, device="cpu")
