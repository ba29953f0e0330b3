"""How commands end when something other than their input goes wrong."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import rule_models

import medrel_commands
from medrel import Document, Extractor
from medrel.cli import main
from medrel.errors import failing_as
from medrel.formats import write_documents

NOTE = "Jane Roe takes aspirin"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Extractor, "from_pretrained", rule_models.from_rules)
    Path("note.txt").write_text(NOTE)
    write_documents([Document(str(n), NOTE) for n in range(3)], "notes.jsonl", "jsonl")


def failure(capsys, command, *arguments):
    with pytest.raises(SystemExit) as exit:
        command(*arguments)
    assert exit.value.code == 2
    return capsys.readouterr().err


@pytest.mark.parametrize("shows_traceback", [False, True])
@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError(NOTE), "crashed with KeyError in test_failures.py"),
        (BaseException(NOTE), "crashed with BaseException"),
        (MemoryError(), "out of memory"),
        (RuntimeError(f"CUDA out of memory in {NOTE}"), "out of memory"),
    ],
)
def test_a_crash_in_a_model_is_a_failure(monkeypatch, capsys, error, message, shows_traceback):
    def crashing_tagger(*_):
        raise error

    monkeypatch.setattr(rule_models.WordTagger, "tag", crashing_tagger)
    monkeypatch.setenv("MEDREL_TRACEBACK", str(int(shows_traceback)))
    said = failure(capsys, main, ["extract", "note.txt", "--out", "out.csv"])
    assert message in said and "Roe" not in said
    assert ("in crashing_tagger" in said) == shows_traceback
    assert not list(Path().glob("out*"))


def test_the_cause_behind_a_message_can_be_shown(monkeypatch, capsys):
    def loading_badly(**_):
        with failing_as("the model is damaged"):
            raise ValueError(f"bad header\n{NOTE}")

    monkeypatch.setattr(Extractor, "from_pretrained", loading_badly)
    assert "Traceback" not in failure(capsys, main, ["extract", "note.txt"])
    monkeypatch.setenv("MEDREL_TRACEBACK", "1")
    said = failure(capsys, main, ["extract", "note.txt"])
    assert "in loading_badly" in said and "\nValueError\n" in said and "Roe" not in said
    assert said.endswith("error: the model is damaged: bad header\n")


@pytest.mark.parametrize(
    ("command", "closed"),
    [
        ("extract note.txt", "stdout"),
        ("extract note.txt --out out.csv", "stderr"),
        ("score notes.jsonl notes.jsonl --json", "stdout"),
    ],
)
def test_a_closed_pipe_has_its_own_status(command, closed):
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writing}
    done = subprocess.run([sys.executable, rule_models.__file__, *command.split()], **streams)
    os.close(writing)
    assert done.returncode == 141
    assert b"Broken" not in (done.stderr or b"")


def test_a_rerun_removes_what_a_killed_convert_left():
    script = """
import os, signal, sys
from medrel.cli import main
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""
    command = ["convert", "notes.jsonl", "--out", "out/copy.jsonl"]
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == -signal.SIGKILL
    assert any(NOTE in path.read_text() for path in Path("out").rglob("*") if path.is_file())
    assert main(command) == 0
    assert list(Path("out").rglob("*")) == [Path("out/copy.jsonl")]


@pytest.mark.parametrize(
    "command",
    [
        lambda: main(["export", "tagger", "--out", "copy"]),
        *(medrel_commands.run_ner, medrel_commands.run_relation),
        *(medrel_commands.run_study, medrel_commands.build_dataset),
    ],
)
def test_training_commands_say_what_to_install(monkeypatch, capsys, command):
    monkeypatch.setitem(sys.modules, "onnx", None)
    said = failure(capsys, command)
    assert "needs onnx" in said and "[train]" in said
