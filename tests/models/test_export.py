import shutil

import pytest
import torch
from notes import links

from data_builders.sample import load_sample
from medrel.cli import main
from medrel.formats import write_documents
from medrel.models.loading import load_model
from medrel.models.onnx import graph
from medrel.scoring import score_documents


@pytest.mark.parametrize("architecture", ["pair", "shared", "transformer"])
def test_an_int8_export_loads_like_any_model_and_agrees(trained, tmp_path, architecture):
    source = shutil.copytree(trained(architecture), tmp_path / "source")
    assert main(["export", str(source), "--out", str(tmp_path / "out"), "--int8"]) == 0
    original = load_model(source)
    shutil.rmtree(source)
    notes, exported = load_sample("n2c2")["test"], load_model(tmp_path / "out")
    tables = score_documents(original.annotate(notes), exported.annotate(notes))
    assert tables[exported.config.task].overall.f1 > 0.97
    assert b"MatMulInteger" in (tmp_path / "out/encoder.onnx").read_bytes()
    for path in (tmp_path / "out").iterdir():
        assert b"site-packages" not in path.read_bytes()


def test_a_float_export_checked_on_own_notes_gives_the_same_scores(trained, tmp_path, capsys):
    notes = load_sample("n2c2")["test"][:3]
    write_documents(notes, tmp_path / "notes.jsonl", "jsonl")
    out = tmp_path / "out"
    main(
        ["export", str(trained("shared")), "--out", str(out), "--notes", f"{tmp_path}/notes.jsonl"]
    )
    assert "On 3 notes, 0 of" in capsys.readouterr().out
    before, after = (load_model(folder).annotate(notes)[0] for folder in (trained("shared"), out))
    assert links(after) == pytest.approx(links(before), abs=1e-4)


def test_an_export_that_loses_its_entities_is_refused(trained, tmp_path, monkeypatch, capsys):
    trace = graph._trace

    def trace_damaged(transformer, path):
        torch.nn.init.zeros_(transformer.encoder.layer[-1].output.LayerNorm.weight)
        trace(transformer, path)

    monkeypatch.setattr(graph, "_trace", trace_damaged)
    with pytest.raises(SystemExit):
        main(["export", str(trained("transformer")), "--out", str(tmp_path / "out")])
    assert "differs too much" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_model_without_a_transformer_is_refused(trained, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["export", str(trained("svm")), "--out", str(tmp_path / "out")])
    assert "no transformer" in capsys.readouterr().err


def test_int8_results_depend_neither_on_neighbours_nor_on_cores(trained, tmp_path, monkeypatch):
    main(["export", str(trained("transformer")), "--out", str(tmp_path / "out"), "--int8"])
    notes = load_sample("n2c2")["test"][:4]
    alone = [load_model(tmp_path / "out").annotate([note])[0] for note in notes]
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    together = load_model(tmp_path / "out").annotate(notes)
    first, second = (
        {(note.id, e.type, e.spans): e.score for note in found for e in note.entities}
        for found in (alone, together)
    )
    assert first and second == pytest.approx(first, abs=1e-5)
