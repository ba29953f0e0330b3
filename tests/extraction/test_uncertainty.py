import random
import tracemalloc
from pathlib import Path

import rule_models

from medrel import Document, Entity, Extractor, Relation
from medrel.cli import main
from medrel.extraction.uncertainty import most_uncertain
from medrel.formats import read_documents


def note(id, drug, mention=1.0, status=1.0, link=1.0, rest=""):
    entities = (
        Entity("T1", "ADE", ((0, 4),), 1.0),
        Entity("T2", "Drug", ((8, 8 + len(drug)),), mention, attribute_scores={"status": status}),
    )
    return Document(
        id, f"rash on {drug}{rest}", entities, (Relation("ADE-Drug", "T1", "T2", link),)
    )


def ids(notes, count):
    return [chosen.id for chosen in most_uncertain(notes, count)]


def test_doubt_of_any_kind_counts_and_a_copy_of_it_does_not():
    notes = [
        Document("empty", ""),
        note("sure", "aspirin", 0.99),
        note("link", "aspirin", link=0.5),
        note("copy", "aspirin", link=0.5),
        note("status", "aspirin", status=0.6),
        note("mention", "aspirin", 0.7),
        note("long", "heparin", 0.7, rest=" and so on" * 200),
    ]
    assert ids(notes, 4) == ["link", "status", "mention", "long"]
    assert ids(notes, 99)[4:] == ["copy", "sure", "empty"]


def test_the_choice_is_that_of_a_full_sort_in_bounded_memory():
    chances = [0.5 + n / 10_000 for n in range(1000)]
    random.Random(0).shuffle(chances)
    notes = (note(p, f"drug{p}", link=p, rest=" " * 20_000) for p in chances)
    tracemalloc.start()
    chosen = ids(notes, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert chosen == sorted(chances)[:5]
    assert peak < 1_000_000


def test_the_command_writes_only_those_notes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Extractor, "from_pretrained", rule_models.from_rules)
    texts = ["Well.", "aspirin 81 mg", "warfarin 5 mg daily and bleeding", "lisinopril"]
    Path("notes.csv").write_text("id,text\n" + "".join(f"{n},{t}\n" for n, t in enumerate(texts)))
    assert main(["extract", "notes.csv", "--uncertain", "2", "--out", "hard.jsonl"]) == 0
    assert "4 out, 0 reported. Wrote the 2 most worth correcting" in capsys.readouterr().err
    written = list(read_documents("hard.jsonl"))
    assert [chosen.id for chosen in written] == ["2", "1"]
    assert written == rule_models.from_rules().uncertain("notes.csv", 2)
