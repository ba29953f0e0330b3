"""Extraction with real, tiny models of the two-model kind."""

import csv

import pytest

from data_builders.sample import load_sample
from medrel import Document, Extractor, MedrelError
from medrel.cli import main
from medrel.formats import read_documents, read_origin, write_documents
from medrel.models.loading import load_model
from medrel.scoring import score_documents

NOTES = load_sample("n2c2")["train"][:8]


@pytest.fixture(scope="module")
def models(trained):
    return {"entity_model": str(trained("transformer")), "relation_model": str(trained("shared"))}


def rounded(value):
    """Nested results with each probability made equal to its near neighbours."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return pytest.approx(value, abs=2e-4) if isinstance(value, float) else value


def test_from_an_export_to_the_table(models, tmp_path):
    rows = [(f"0{note.id}", "12", note.text) for note in NOTES] + [("empty", "13", "")]
    with (tmp_path / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("note_id", "person_id", "note_text"), *rows])
    flags = [f"--{name}={folder}" for name, folder in models.items()]
    command = ["extract", str(tmp_path / "notes.csv"), *flags, "--keep_columns", "person_id"]
    assert main([*command, "--out", str(tmp_path / "table.csv")]) == 0
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    documents = [Document(f"0{note.id}", note.text) for note in NOTES]
    for folder in models.values():
        documents = load_model(folder).annotate(documents)
    drugs = [
        (document.id, "12", f"[{entity.start}, {entity.end}]")
        for document in documents
        for entity in document.entities
        if entity.type == "Drug"
    ]
    found = [
        (row["note_id"], row["person_id"], row["drug_offsets"]) for row in table if row["drug"]
    ]
    assert drugs and sorted(found) == sorted(drugs)
    links = (cell for row in table for name, cell in row.items() if "_link_" in name and cell)
    written = [float(score) for cell in links for score in cell.split("; ")]
    scores = [relation.score for document in documents for relation in document.relations]
    assert scores and sorted(written) == rounded(sorted(scores))


def test_linking_the_entities_of_a_corpus(models, tmp_path):
    write_documents(NOTES, tmp_path / "gold", "brat")
    command = ["extract", str(tmp_path / "gold"), "--relation_model", models["relation_model"]]
    assert main([*command, "--out", str(tmp_path / "linked.jsonl")]) == 0
    scores = score_documents(NOTES, read_documents(tmp_path / "linked.jsonl"))
    assert scores["entities"].overall.f1 == 1
    assert scores["relations"].overall.tp > 0


def test_the_samples_models_say_so_and_get_attributes_from_the_starter(models, tmp_path, capsys):
    write_documents(NOTES[:1], tmp_path / "gold", "brat")
    command = ["extract", str(tmp_path / "gold"), "--out", str(tmp_path / "found.jsonl")]
    for flags, is_set in (([], True), (["--no_starter_attributes"], False)):
        assert main([*command, "--relation_model", models["relation_model"], *flags]) == 0
        said = capsys.readouterr().err
        assert "was trained only on the bundled sample" in said
        assert ("set no status or assertion, so the starter model does" in said) == is_set
        (note,) = read_documents(tmp_path / "found.jsonl")
        assert {"status" in e.attributes for e in note.entities if e.type == "Drug"} == {is_set}
        stated = read_origin(tmp_path / "found.jsonl").schema.attributes
        assert [a.name for a in stated] == (["assertion", "status"] if is_set else [])


def test_a_model_that_only_links_cannot_be_the_whole_model(models):
    with pytest.raises(MedrelError, match="Give it as --relation_model"):
        Extractor.from_pretrained(model=models["relation_model"])
