import json
from statistics import fmean

import pytest

import run_relation
import run_study
from data_builders.sample import load_sample
from medrel.formats import write_documents


def test_a_study_resumes_chooses_on_validation_and_reports(
    corpus, tiny_encoder, tmp_path, monkeypatch, capsys
):
    out = tmp_path / "study"
    flags = (
        f"--dataset brat --data_dir {corpus} --output_dir {out} --seeds 1 2 --lengths 9 30 "
        f"--model_name_or_path {tiny_encoder} --num_train_epochs 2 --learning_rate 1e-2"
    ).split()
    train, started = run_relation.main, []

    def interrupted_once(argv):
        started.append(argv[argv.index("--output_dir") + 1])
        train(argv)
        if len(started) == 3:
            (out / started[-1] / "all_results.json").unlink()
            raise KeyboardInterrupt

    monkeypatch.setattr(run_relation, "main", interrupted_once)
    with pytest.raises(SystemExit):
        run_study.main(flags)
    run_study.main(flags)
    assert len(started) == len(set(started)) + 1 == 12

    def result(name, key):
        return json.loads((out / name / "all_results.json").read_text())[key]

    assert result("edge-30-seed1", "eval_f1") > result("edge-9-seed1", "eval_f1")
    report = (out / "report.md").read_text()
    assert "Maximum length: 30" in report and "McNemar" in report and "Published" not in report
    overall = next(line for line in report.splitlines() if line.startswith("| Overall"))
    for name in ("random-30", "edge-30", "svm", "shared-30", "joint-30"):
        assert f"{fmean(result(f'{name}-seed{s}', 'predict_f1') for s in (1, 2)):.3f} ±" in overall
    assert (out / "seeds.png").exists() and (out / "lengths.png").exists()

    with pytest.raises(SystemExit):
        run_study.main([*flags, "--weight_decay", "0.5"])
    assert "holds a study with other flags" in capsys.readouterr().err


@pytest.mark.parametrize("real", [True, False])
def test_published_scores_appear_only_for_the_real_corpus(tmp_path, real):
    flags = f"--dataset n2c2 --output_dir {tmp_path}/study --systems svm --seeds 1"
    if real:
        notes = load_sample("n2c2")
        write_documents(notes["train"][:4], tmp_path / "data/training_20180910", "brat")
        write_documents(notes["test"][:2], tmp_path / "data/test", "brat")
        flags += f" --data_dir {tmp_path}/data"
    run_study.main([*flags.split(), "--max_seq_length", "30"])
    report = (tmp_path / "study/report.md").read_text()
    assert ("| Overall | 0.940 | 0.947 | 0.951 |" in report) == real
    assert ("model-labelled" in report) != real
