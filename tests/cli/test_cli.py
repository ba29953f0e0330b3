import json
import subprocess
import sys

import pytest
from annotated import ANN, MADE_XML, NOTE, TEXT, write_files

from medrel.cli import main
from medrel.formats import read_documents


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = {
        f"gold/{n}.{suffix}": v for n in ("n1", "n2") for suffix, v in (("txt", TEXT), ("ann", ANN))
    }
    return write_files(tmp_path, gold | {"bare/n1.ann": ANN})


@pytest.fixture
def run(capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def refusal(capsys):
    def refusal(command):
        with pytest.raises(SystemExit) as exit:
            main(command.split())
        assert exit.value.code == 2
        return capsys.readouterr().err

    return refusal


def test_convert_through_every_format(run):
    run("convert gold --out a.xml")
    run("convert a.xml --out made --to made")
    run("convert made --out a.jsonl")
    assert "2 notes" in run("convert a.jsonl --out back --to brat")
    assert next(read_documents("back")) == NOTE


def test_convert_to_a_table_and_a_page(run, corpus):
    run("convert gold --out table.csv")
    assert "20 mg" in (corpus / "table.csv").read_text(encoding="utf-8")
    run("convert bare --out page --to html --gold gold")
    assert any("Zorvex" in path.read_text() for path in (corpus / "page").rglob("*.html"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("convert gold --out gold --to brat", "holds the input"),
        ("convert gold --out gold/n1.txt --to jsonl", "belongs to the input"),
        ("convert gold/n1.ann --out gold/n1.txt --to jsonl", "belongs to the input"),
        ("convert gold --out bare --to brat", "not empty"),
        ("convert gold --out bare --to jsonl", "is a folder"),
        ("convert gold --out new", "give --to"),
        ("convert gold --out new.csv --gold gold", "--to html"),
        ("convert absent --out new.jsonl", "does not exist"),
        ("score gold absent", "does not exist"),
        ("score gold/n2.ann bare", "gold note n1"),
    ],
)
def test_refusals_change_nothing(refusal, corpus, command, message):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in corpus.rglob("*")}

    before = snapshot()
    assert message in refusal(command)
    assert snapshot() == before


def test_score_takes_bare_annotations_and_counts_missing_files(run, corpus):
    scores = json.loads(run("score gold bare --json"))
    assert list(scores) == ["entities", "relations", "attributes"]
    assert scores["relations"]["by_type"]["ADE-Drug"] == pytest.approx(
        {"tp": 1, "fp": 0, "fn": 1, "precision": 1, "recall": 0.5, "f1": 2 / 3}
    )
    assert "Overall 2 0 2 1.0000 0.5000 0.6667" in " ".join(run("score gold bare").split())
    (corpus / "none").mkdir()
    assert json.loads(run("score gold none --json"))["entities"]["overall"]["fn"] == 6


@pytest.mark.parametrize("passage_text", ["", "<text/>"])
def test_score_takes_bare_made_files(run, corpus, passage_text):
    files = {"set/corpus/1_9": TEXT, "set/annotations/1_9.bioc.xml": MADE_XML}
    bare = MADE_XML.replace("</offset>", f"</offset>{passage_text}")
    write_files(corpus, files | {"predicted/1_9.bioc.xml": bare})
    scores = json.loads(run("score set predicted --rules made --json"))
    scores.pop("attributes")
    assert {name: table["overall"]["tp"] for name, table in scores.items()} == {
        "entities": 2,
        "words": 2,
        "relations": 1,
    }


def test_compare(run):
    result = json.loads(run("compare gold bare gold --json"))["overall"]
    assert (result["f1_difference"], result["error_rate_reduction"]) == (pytest.approx(1 / 3), 1)
    assert "Only B right: 3" in run("compare gold bare gold --entities")


def test_help_loads_nothing_heavy_and_converting_and_scoring_no_torch():
    script = """
import contextlib, sys
from medrel.cli import main
with contextlib.suppress(SystemExit):
    main(["--help"])
assert not {"numpy", "pydantic", "pyarrow", "rich"} & set(sys.modules)
main(["convert", "gold", "--out", "table.csv"])
main(["score", "gold", "bare"])
assert not {"torch", "transformers", "datasets"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "compare" in result.stdout
