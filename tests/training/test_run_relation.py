import json
import shutil
import stat
from collections import Counter
from dataclasses import replace

import pytest
from notes import note
from safetensors.torch import load_file

import run_relation
from data_builders.sample import load_sample
from medrel.cli import main as medrel
from medrel.formats import detect_format, write_documents
from medrel.models.loading import load_model
from medrel.text import tokens
from medrel.training import folders


def results_in(folder):
    return json.loads((folder / "all_results.json").read_text())


def same_weights(first, second):
    a, b = (load_file(folder / "model.safetensors") for folder in (first, second))
    return all(a[name].equal(b[name]) for name in a)


def test_the_sample_run_says_what_it_is_and_scores_as_the_command_does(
    tiny_encoder, tmp_path, capsys
):
    out = tmp_path / "model"
    run_relation.main(
        f"--dataset made --sampler edge --model_name_or_path {tiny_encoder} --output_dir {out} "
        "--num_train_epochs 1 --learning_rate 3e-3".split()
    )
    results = results_in(out)
    assert results["predict_f1"] > 0.5
    assert {"eval_f1", "predict_runtime", "predict_ade_reason_f1", "predict_do_f1"} <= set(results)
    for shown in (capsys.readouterr().err, results["notice"], (out / "README.md").read_text()):
        assert "model-labelled" in shown and "--data_dir" in shown
    predictions = tmp_path / "model-predictions"
    assert detect_format(predictions) == "made"
    assert not any(p.stat().st_mode & 0o077 for p in [out, *predictions.rglob("*")])
    write_documents(load_sample("made")["test"], tmp_path / "gold", "made")
    for rules, key in (("exact", "predict_f1"), ("made", "predict_official_f1")):
        medrel(["score", f"{tmp_path}/gold", str(predictions), "--json", "--rules", rules])
        scored = json.loads(capsys.readouterr().out)["relations"]["overall"]
        assert scored["f1"] == pytest.approx(results[key])


def test_runs_are_numbered_and_a_seed_repeats_its_model(run, tmp_path):
    for flags in ("--seed 1", "--seed 1", "--seed 2"):
        run(flags)
    assert same_weights(tmp_path / "runs/1", tmp_path / "runs/2")
    assert not same_weights(tmp_path / "runs/1", tmp_path / "runs/3")
    assert stat.S_IMODE((tmp_path / "runs/1").stat().st_mode) == 0o700


def test_an_earlier_model_is_refused_but_can_be_evaluated(run, corpus, tmp_path, refusal):
    run("--output_dir out --seed 7 --learning_rate 3e-3")
    before, weights = (
        results_in(tmp_path / "out"),
        (tmp_path / "out/model.safetensors").read_bytes(),
    )
    assert "already holds a model" in refusal(run, "--output_dir out")
    run_relation.main(f"--dataset brat --data_dir {corpus} --output_dir out --do_eval".split())
    after = results_in(tmp_path / "out")
    assert (after["eval_f1"], after["predict_f1"]) == (before["eval_f1"], before["predict_f1"])
    assert (tmp_path / "out/model.safetensors").read_bytes() == weights


def test_long_relations_count_as_misses_and_the_run_says_so(run, tmp_path, capsys):
    run("--output_dir out --max_seq_length 12")
    results = results_in(tmp_path / "out")
    assert results["predict_unreachable"] > 0
    assert results["predict_recall"] <= results["predict_coverage"] < 1
    assert f"The other {results['predict_unreachable']} are longer" in capsys.readouterr().err


def test_the_best_epoch_is_kept(run, tmp_path):
    flags = "--num_train_epochs 3 --learning_rate 3e-3 --greater_is_better false"
    run(f"--output_dir out {flags} --save_total_limit 2")
    state = json.loads((tmp_path / "out/trainer_state.json").read_text())
    scores = [entry["eval_f1"] for entry in state["log_history"] if "eval_f1" in entry]
    assert results_in(tmp_path / "out")["eval_f1"] == min(scores)
    best, last = (f"checkpoint-{state[key]}" for key in ("best_global_step", "global_step"))
    assert same_weights(tmp_path / "out", tmp_path / "out" / best)
    assert not same_weights(tmp_path / "out", tmp_path / "out" / last)


@pytest.mark.parametrize("architecture", ["pair", "shared", "joint"])
def test_a_run_killed_while_saving_resumes_to_the_same_model(run, tmp_path, refusal, architecture):
    flags = f"--architecture {architecture} --num_train_epochs 2 --load_best_model_at_end false"
    run(f"{flags} --output_dir whole --save_total_limit 2")
    first, second = sorted(
        (tmp_path / "whole").glob("checkpoint-*"), key=lambda p: (len(p.name), p)
    )
    shutil.copytree(first, tmp_path / "cut" / first.name)
    shutil.copytree(second, tmp_path / "cut" / second.name)
    (tmp_path / "cut" / second.name / "trainer_state.json").write_text("{")
    assert "--resume_from_checkpoint" in refusal(run, f"{flags} --output_dir cut")
    resume = f"{flags} --output_dir cut --resume_from_checkpoint"
    assert "another sampler" in refusal(run, f"{resume} --sampler random")
    run(resume)
    assert same_weights(tmp_path / "whole", tmp_path / "cut")


def test_a_half_saved_folder_is_not_a_model(trained, tmp_path, monkeypatch):
    model = load_model(trained("pair"))

    def fail_on_weights(path, target):
        if path.name == "model.safetensors":
            raise OSError("disk full")
        path.rename(target)

    monkeypatch.setattr(type(tmp_path), "replace", fail_on_weights)
    with pytest.raises(OSError, match="disk full"):
        folders.save_model(model, tmp_path)
    assert not (tmp_path / "config.json").exists()


def test_flags_may_come_from_a_json_file(corpus, tiny_encoder, tmp_path):
    flags = {
        **{"dataset": "brat", "data_dir": str(corpus), "model_name_or_path": str(tiny_encoder)},
        **{"output_dir": str(tmp_path / "out"), "max_steps": 1, "do_train": True, "report_to": []},
    }
    (tmp_path / "flags.json").write_text(json.dumps(flags))
    run_relation.main([str(tmp_path / "flags.json"), "--sampler", "random"])
    assert not {"eval_f1", "predict_f1"} & set(results_in(tmp_path / "out"))
    assert load_model(tmp_path / "out").config.provenance["sampler"] == "random"


def test_a_pair_model_can_be_calibrated_while_training_or_afterwards(
    run, corpus, tmp_path, refusal
):
    run("--output_dir plain --learning_rate 3e-3")
    run("--output_dir out --learning_rate 3e-3 --calibrate")
    assert load_model("plain").config.calibration is None
    again = f"--dataset brat --data_dir {corpus} --do_predict --calibrate --output_dir"
    assert "of its own" in refusal(run_relation.main, f"{again} plain".split())
    run_relation.main(f"{again} later --model_name_or_path plain".split())
    results = results_in(tmp_path / "later")
    assert results["calibration"] == load_model("out").config.calibration != [1.0, 0.0]
    assert results["predict_f1"] == results_in(tmp_path / "out")["predict_f1"]
    notes = load_sample("made")["test"][:3]
    later, plain = (
        [
            relation.score
            for note in load_model(folder).annotate(notes)
            for relation in note.relations
        ]
        for folder in ("out", "plain")
    )
    assert later != plain


def test_a_run_tokenizes_its_training_notes_once(run, monkeypatch):
    seen, split = Counter(), tokens.split_into_tokens

    def counted(text, *others):
        seen[text] += 1
        return split(text, *others)

    monkeypatch.setattr(tokens, "split_into_tokens", counted)
    run("--do_train --eval_strategy no --max_steps 1")
    assert list(seen.values()) == [1] * 5


def test_a_corpus_of_one_note_trains(run, tmp_path):
    write_documents(load_sample("n2c2")["train"][:1], tmp_path / "flat", "brat")
    run("--data_dir flat --output_dir out")
    assert load_model(tmp_path / "out").architecture == "pair"


def test_a_relation_type_seen_only_in_test_is_a_miss(run, corpus, tmp_path):
    shutil.rmtree(corpus / "test")
    write_documents([note("{a|Drug} {b|Gene}", ("Binds", 2, 1))], corpus / "test", "brat")
    run("--output_dir out")
    assert results_in(tmp_path / "out")["predict_unreachable"] == 1


def test_a_run_that_diverges_saves_no_model(run, tmp_path, refusal):
    assert "diverged" in refusal(run, "--output_dir out --learning_rate 1e30")
    assert not (tmp_path / "out/config.json").exists()


def test_a_type_name_stays_text_in_the_card(run, tmp_path):
    linked = note("{a|Drug} {b|<img>} {c|Drug}", ("![x](y)", 2, 1))
    write_documents([linked], tmp_path / "odd", "brat")
    run("--data_dir odd --output_dir out --architecture svm")
    assert r"| \!\[x\](y) | \<img\> → Drug |" in (tmp_path / "out/README.md").read_text()


def test_bad_requests_get_a_message(run, corpus, tiny_encoder, tmp_path, refusal):
    unlinked = [replace(d, relations=()) for d in load_sample("n2c2")["test"]]
    write_documents(unlinked, tmp_path / "unlinked", "brat")
    (tmp_path / "README.md").write_text("mine")
    for flags, message in {
        "--output_dir .": "README.md of its own",
        "--data_dir unlinked": "no relations",
        "--dataset made --data_dir missing": "missing",
        "--model_name_or_path ./missing": "not a folder",
        "--do_predict": "base encoder",
        "--max_seq_length 600": "at most 512",
        "--architecture svm --sampler edge": "picks its own pairs",
        "--resume_from_checkpoint nowhere": "not a complete checkpoint",
        "--metric_for_best_model loss": "must be one of",
        "--num_train_epochs 0": "must be above 0",
        "--gradient_accumulation_steps 0": "must be above 0",
        "--learning_rate nan": "must be above 0",
        "--output_dir README.md/out": "README.md is a file",
        "--replay self": "needs a trained model",
        "--architecture shared --calibrate": "is for --architecture pair",
        "--warmup_steps -3": "these flags do not work",
        "--dataloader_drop_last --per_device_train_batch_size 5000": "training stopped",
        "--push_to_hub --hub_model_id ../outside": "../outside",
    }.items():
        assert message in refusal(run, flags)
