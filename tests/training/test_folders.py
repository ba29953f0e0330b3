"""What a run leaves on disk."""

import json
from pathlib import Path

import run_relation
from data_builders.sample import load_sample
from medrel.formats import read_documents, write_documents


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_finished_folder_holds_neither_notes_nor_checkpoints(run):
    run("--output_dir out --num_train_epochs 2")
    assert {path.name for path in Path("out").iterdir()} == {
        *("README.md", "all_results.json", "trainer_state.json", "config.json"),
        *("model.safetensors", "tokenizer.json", "tokenizer_config.json"),
    }
    phrase = load_sample("n2c2")["test"][0].text[40:70].encode()
    assert not any(phrase in held for held in contents("out").values())
    assert any(phrase in held for held in contents("out-predictions").values())


def test_a_second_corpus_leaves_the_first_ones_scores_and_predictions(
    run, corpus, tmp_path, capsys
):
    run("--output_dir out --architecture svm")
    first = contents("out") | contents("out-predictions")
    sample = load_sample("n2c2")
    write_documents(sample["train"][6:9], tmp_path / "other/train", "brat")
    write_documents(sample["test"][2:5], tmp_path / "other/test", "brat")
    for _ in range(2):
        run_relation.main(
            ["--dataset", "brat", "--data_dir", "other", "--output_dir", "out", "--do_predict"]
        )
    assert contents("out") | contents("out-predictions") == first
    (beside,) = Path().glob("out-brat-*")
    assert f"These go to {beside}" in capsys.readouterr().err
    assert "eval_f1" not in json.loads((beside / "all_results.json").read_text())
    found = read_documents(beside / "predictions")
    assert {note.id for note in found} == {note.id for note in sample["test"][2:5]}


def test_predictions_replace_only_a_runs_own_and_never_join_a_model(run, tmp_path, refusal):
    svm = "--architecture svm --output_dir"
    (tmp_path / "out-predictions").mkdir()
    (tmp_path / "out-predictions/mine.txt").write_text("mine")
    assert "--predictions_dir" in refusal(run, f"{svm} out")
    assert "apart from a model" in refusal(run, f"{svm} out --predictions_dir out/found")
    for name in ("out", "again"):
        run(f"{svm} {name} --predictions_dir found")
        assert len(list(read_documents(tmp_path / "found"))) == 2
    assert (tmp_path / "out-predictions/mine.txt").read_text() == "mine"
