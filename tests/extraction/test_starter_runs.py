"""Which models a run uses, and what it says of them. These need the starter, and no torch."""

import csv
import datetime
import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from medrel import Document, Entity, Extractor
from medrel.cli import main
from medrel.extraction import models
from medrel.formats import read_documents, write_documents
from medrel.inference.components import MENTIONS
from medrel.schema import MADE

TEXT = "She takes lisinopril 10 mg daily. She denies any cough on lisinopril."
load_once = cache(models.load_model)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "load_model", load_once)


def mention(id, type, words, **attributes):
    start = TEXT.index(words)
    return Entity(id, type, ((start, start + len(words)),), attributes=attributes)


def test_without_a_model_flag_the_run_names_the_starter_and_the_columns(capsys):
    Path("notes.csv").write_text(f"doc_id,mrn,body\n007,12,{TEXT}\n")
    assert main(["extract", "notes.csv", "--out", "out.csv"]) == 0
    said = capsys.readouterr().err
    assert all(word in said for word in ("starter model", "doc_id", "mrn", "body"))
    assert "warning" not in said
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert [row[name] for name in ("mrn", "drug", "status")] == ["12", "lisinopril", "active"]


def test_the_whole_model_replaces_annotations_and_a_relation_model_keeps_mentions():
    given = (mention("A", "Drug", "lisinopril"), mention("B", "Strength", "10 mg"))
    write_documents([Document("n1", TEXT, given)], "given.jsonl", "jsonl")
    for flag in ("model", "relation_model"):
        assert (
            main(["extract", "given.jsonl", f"--{flag}", "starter", "--out", f"{flag}.jsonl"]) == 0
        )
    (whole,), (linked,) = (read_documents(f"{flag}.jsonl") for flag in ("model", "relation_model"))
    assert whole.entities == Extractor.from_pretrained()(TEXT).entities
    assert [(e.id, e.spans) for e in linked.entities] == [(e.id, e.spans) for e in given]
    assert linked.entities[0].attributes == {"status": "active"}
    assert [(link.head, link.tail) for link in linked.relations] == [("B", "A")]


def test_a_joint_model_as_entity_model_links_nothing():
    note = Extractor.from_pretrained(entity_model="starter")(TEXT)
    assert note.entities[0].attributes == {"status": "active"} and not note.relations


class OwnTagger:
    """MADE's labels under other names, so that only their roles can tell what they are."""

    needs, sets = frozenset(), frozenset({MENTIONS})
    schema = replace(
        MADE,
        entity_types=("Pill", "Harm", "Dose"),
        relation_types=(replace(MADE.relation_types[5], pairs=(("Harm", "Pill"),)),),
        anchor="Pill",
        drug="Pill",
    )

    def annotate(self, documents):
        entities = (
            mention("T1", "Pill", "lisinopril"),
            mention("T2", "Dose", "10 mg"),
            mention("T3", "Harm", "cough"),
            mention("T4", "Pill", "daily", status="past"),
        )
        return [replace(note, entities=entities) for note in documents]


def test_the_starter_sets_attributes_by_role_and_keeps_those_given(monkeypatch):
    def load(name, *task, **options):
        return OwnTagger() if Path(name).name == "own" else load_once(name, *task, **options)

    monkeypatch.setattr(models, "load_model", load)
    Path("own").mkdir()
    extractor = Extractor.from_pretrained("own")
    types = {attribute.name: attribute.entity_types for attribute in extractor.schema.attributes}
    assert types == {"status": ("Pill",), "assertion": ("Harm",)}
    given = (mention("T1", "Drug", "lisinopril"), mention("T3", "ADE", "cough"))
    drug, event = Extractor.from_pretrained(relation_model="starter")(
        Document("n", TEXT, given)
    ).entities
    found = extractor(TEXT).entities
    assert [e.attributes for e in found] == [
        drug.attributes,
        {},
        event.attributes,
        {"status": "past"},
    ]
    assert [list(e.attribute_scores) for e in found] == [["status"], [], ["assertion"], []]
    assert not Extractor.from_pretrained("own", starter_attributes=False).schema.attributes


@pytest.mark.parametrize(
    ("provenance", "warns"),
    [
        ({"notice": None}, False),
        ({"notice": "The sample."}, True),
        ({"notice": "The sample.", "lineage": [{"sample": True}]}, True),
        ({"notice": "The sample.", "lineage": [{"sample": False}]}, False),
    ],
)
def test_a_model_that_knows_only_the_sample_says_so(monkeypatch, caplog, provenance, warns):
    monkeypatch.setattr(models, "load_model", lambda *_, **__: OwnTagger())
    Path("own").mkdir()
    Path("own", "config.json").write_text(json.dumps({"provenance": provenance}))
    Extractor.from_pretrained(model="own", starter_attributes=False)
    assert ("own was trained only on the bundled sample" in caplog.text) == warns


@pytest.mark.parametrize(
    "flags", [[], ["--per", "patient"], ["--min_probability", "0.9"], ["--anchor", "ADE"]]
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_convert_gives_exactly_the_table_of_extract(flags, suffix):
    notes = {
        "note_id": ["007", "8", "9"],
        "who": [12, 12, 13],
        "note_date": [datetime.date(2026, 3, day) for day in (2, 1, 3)],
        "status": ["=signed", None, "draft"],
        "id": [1.5, 2.0, None],
        "note_text": [TEXT, "<p>Has diabetes.</p><p>Aspirin caused a rash.</p>", ""],
    }
    pq.write_table(pa.table(notes), "notes.parquet")
    kept = [] if "--per" in flags else ["--keep_columns", "status", "id"]
    extract = ["extract", "notes.parquet", "--person_column", "who"]
    assert main([*extract, *kept, *flags, "--out", f"direct{suffix}"]) == 0
    assert main([*extract, "--keep_columns", "status", "id", "--out", "found.jsonl"]) == 0
    assert main(["convert", "found.jsonl", *flags, "--out", f"derived{suffix}"]) == 0
    direct = Path(f"direct{suffix}").read_bytes()
    assert b"lisinopril" in direct and Path(f"derived{suffix}").read_bytes() == direct


def test_a_csv_is_extracted_without_the_heavy_libraries():
    Path("notes.csv").write_text(f"note_id,note_text\n1,{TEXT}\n")
    script = """
import sys
from medrel.cli import main
assert main(["extract", "notes.csv", "--out", "out.csv", "--device", "cpu"]) == 0
heavy = {"torch", "transformers", "datasets", "scipy", "pandas", "huggingface_hub"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
