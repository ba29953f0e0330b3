import csv
import json
import stat
from collections import Counter
from dataclasses import replace

import pytest
from annotated import documents, seeded
from hypothesis import given
from hypothesis import strategies as st

from medrel import Document, Entity, Relation
from medrel.cli import main
from medrel.formats import write_documents
from medrel.scoring import RULES, score_documents
from medrel.scoring.mistakes import find_mistakes

TEXT = "Seen today.\nStopped Zorvex for a dry cough. =SUM(A1) 5 µg"
DRUG = Entity("T1", "Drug", ((20, 26),), attributes={"status": "stopped"})
LINK = Relation("ADE-Drug", "T2", "T1")
GOLD = Document("n1", TEXT, (DRUG, Entity("T2", "ADE", ((33, 42),))), (LINK,))
PREDICTED = Document(
    "n1",
    TEXT,
    (
        replace(DRUG, attributes={"status": "active"}, attribute_scores={"status": 0.6}),
        Entity("T2", "ADE", ((37, 42),), 0.7),
        Entity("T3", "Drug", ((44, 52),), 0.5),
    ),
    (replace(LINK, score=0.8),),
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def score(gold, predicted, *flags, command=("score", "gold.jsonl", "predicted.jsonl")):
        write_documents(gold, "gold.jsonl", "jsonl")
        write_documents(predicted, "predicted.jsonl", "jsonl")
        assert main([*command, "--json", *flags]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err

    return score


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_mistake_has_a_row_in_a_private_file_of_inert_cells(run, tmp_path):
    _, warnings = run([GOLD], [PREDICTED], "--errors", "errors.csv")
    found = rows(tmp_path / "errors.csv")
    shown = ("kind", "error", "type", "text", "linked_text", "gold", "predicted", "probability")
    assert [tuple(map(row.get, shown)) for row in found] == [
        ("attribute", "wrong", "status", "Zorvex", "", "stopped", "active", "0.6000"),
        ("mention", "missed", "ADE", "dry cough", "", "", "", ""),
        ("relation", "missed", "ADE-Drug", "dry cough", "Zorvex", "", "", ""),
        ("mention", "spurious", "ADE", "cough", "", "", "", "0.7000"),
        ("relation", "spurious", "ADE-Drug", "cough", "Zorvex", "", "", "0.8000"),
        ("mention", "spurious", "Drug", "'=SUM(A1)", "", "", "", "0.5000"),
    ]
    assert found[2]["sentence"] == "Stopped Zorvex for a dry cough."
    assert (found[2]["offsets"], found[2]["linked_offsets"]) == ("[33, 42]", "[20, 26]")
    assert found[-1]["sentence"] == "'=SUM(A1) 5 µg"
    assert stat.S_IMODE((tmp_path / "errors.csv").stat().st_mode) == 0o600
    assert "Zorvex" not in warnings


def test_the_table_follows_the_rules_and_lists_unpredicted_notes(run, tmp_path):
    longer = replace(PREDICTED, text=TEXT + "\n\n")
    longer = replace(longer, entities=(*longer.entities[:2], Entity("T3", "X", ((55, 59),))))
    flags = ("--errors", "errors.csv", "--rules", "n2c2-lenient")
    _, warnings = run([replace(GOLD, id="n0"), GOLD], [longer], *flags)
    errors = [(row["note_id"], row["error"]) for row in rows(tmp_path / "errors.csv")]
    assert errors == [*[("n0", "missed")] * 3, ("n1", "wrong"), ("n1", "spurious")]
    assert warnings.count("have no predictions") == 1


@pytest.mark.parametrize("dest", ["gold.jsonl", "predicted.jsonl", "errors.parquet"])
def test_the_table_is_a_csv_file_and_replaces_no_input(run, tmp_path, capsys, dest):
    with pytest.raises(SystemExit, match="2"):
        run([GOLD], [PREDICTED], "--errors", dest)
    assert "--errors" in capsys.readouterr().err
    assert [path.read_text()[0] for path in tmp_path.iterdir()] == ["{", "{"]


@pytest.mark.parametrize("command", ["score", "compare"])
def test_only_the_notes_that_have_gold_are_scored_on_request(run, capsys, command):
    files = {
        "command": [command, "gold.jsonl", *["predicted.jsonl"] * (1 + (command == "compare"))]
    }
    other = replace(PREDICTED, id="n2")
    scores, warnings = run([GOLD], [other, PREDICTED], "--only_gold", **files)
    assert scores == run([GOLD], [PREDICTED], **files)[0]
    assert "1 of 2 predicted notes have no gold" in warnings
    for predicted, flags, message in (
        ([other, PREDICTED], [], "--only_gold"),
        ([other], ["--only_gold"], "no predicted note has gold"),
    ):
        with pytest.raises(SystemExit, match="2"):
            run([GOLD], predicted, *flags, **files)
        assert message in capsys.readouterr().err


def test_only_gold_passes_over_annotation_files_that_have_no_note(run, tmp_path):
    write_documents([PREDICTED, replace(PREDICTED, id="n2")], tmp_path / "bare", "brat")
    for file in tmp_path.glob("bare/*.txt"):
        file.unlink()
    scores, warnings = run([GOLD], [], "--only_gold", command=("score", "gold.jsonl", "bare"))
    assert scores["entities"]["overall"]["tp"] == 1
    assert "not scored: n2" in warnings


same_note = documents(st.just("ab c  de\nf ghijklmnopqrs tuvwxyz ab"), st.just("n"))


@seeded(30)
@given(same_note, same_note, st.sampled_from(list(RULES)))
def test_the_mistakes_add_up_to_the_scores(gold, predicted, rules):
    scores = score_documents([gold], [predicted], rules)
    found = Counter((m.kind, m.error) for m in find_mistakes([gold], [predicted], rules)["n"])
    tables = {"mention": [scores["entities"]], "relation": [scores["relations"]]}
    for kind, own in (tables | {"attribute": scores.attributes.values()}).items():
        assert found[kind, "spurious"] + found[kind, "wrong"] == sum(t.overall.fp for t in own)
        assert found[kind, "missed"] + found[kind, "wrong"] == sum(t.overall.fn for t in own)
