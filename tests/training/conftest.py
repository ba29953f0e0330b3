import pytest

import run_relation


@pytest.fixture
def run(corpus, tiny_encoder, tmp_path, monkeypatch):
    """Runs the relation script for one epoch on the tiny corpus, with further flags."""
    monkeypatch.chdir(tmp_path)
    base = f"--dataset brat --data_dir {corpus} --model_name_or_path {tiny_encoder}"
    return lambda flags="": run_relation.main(f"{base} --num_train_epochs 1 {flags}".split())


@pytest.fixture
def refusal(capsys):
    """The message of a call that must exit with status 2."""

    def message_of(call, *arguments):
        with pytest.raises(SystemExit) as stopped:
            call(*arguments)
        assert stopped.value.code == 2
        return capsys.readouterr().err

    return message_of
