"""A run that is killed at any step leaves no false model, and can be finished."""

import json
from itertools import count

import pytest
from killing import killed_at
from safetensors.torch import load_file

import run_relation
from medrel import MedrelError
from medrel.models.loading import load_model
from medrel.training.folders import predictions_folder

STRIDE = 5
"""Every fifth step keeps the suite short; 1 tries them all."""


def outcome(folder):
    weights = load_file(folder / "model.safetensors")
    return (
        {name: tensor.tolist() for name, tensor in weights.items()},
        load_model(folder).config.to_dict() | {"_name_or_path": None},
        json.loads((folder / "all_results.json").read_text())["predict_f1"],
        sorted(path.name for path in predictions_folder(folder).iterdir()),
        (folder / "README.md").exists(),
    )


@pytest.mark.parametrize("kind", ["shared", "svm"])
def test_a_killed_run_ends_as_an_unbroken_one(corpus, tiny_encoder, tmp_path, capsys, kind):
    data = ["--dataset", "brat", "--data_dir", str(corpus)]
    flags = [*data, "--architecture", kind, "--num_train_epochs", "2", "--save_total_limit", "1"]
    flags += ["--model_name_or_path", str(tiny_encoder), "--learning_rate", "3e-3"]
    run_relation.main([*flags, "--output_dir", str(tmp_path / "whole")])
    expected, had_model = outcome(tmp_path / "whole"), set()
    for step in count(0, STRIDE):
        folder = tmp_path / f"run{step}"
        if not killed_at(step, flags, folder):
            break
        had_model.add(has_model := (folder / "config.json").exists())
        if not has_model:
            with pytest.raises(MedrelError):
                load_model(folder)
        resume = [*flags, "--output_dir", str(folder), "--resume_from_checkpoint"]
        if has_model and kind == "svm":  # It has no checkpoints, so only scoring is left.
            with pytest.raises(SystemExit):
                run_relation.main(resume)
            assert "or only evaluate it" in capsys.readouterr().err
            resume = [*data, "--output_dir", str(folder), "--do_eval", "--do_predict"]
        run_relation.main(resume)
        assert outcome(folder) == expected, step
    assert had_model == {False, True}
