"""Extraction with real, tiny models: through the command, and on Spark."""

import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

from data_builders.sample import load_sample
from medrel import Document, Extractor
from medrel.cli import main
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.formats import read_documents, write_documents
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
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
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


@pytest.fixture
def spark(monkeypatch, tmp_path):
    sql = pytest.importorskip("pyspark.sql")
    if shutil.which("java") is None:
        pytest.skip("Spark needs Java")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "2",
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def test_spark_equals_one_process_and_loads_once_per_worker(spark, models):
    from medrel.extraction.spark import _load, extract, medication_table

    good = [Document(note.id, note.text) for note in NOTES]
    rows = [(note.id, 12, note.text) for note in good]
    rows += [("null", 13, None), ("long", 14, "x" * (MAX_NOTE_CHARACTERS + 1)), (None, 15, "x")]
    notes = spark.createDataFrame(
        spark.sparkContext.parallelize(rows, 6), "note_id string, `a.b` int, note_text string"
    )
    results = extract(notes, **models, keep_columns=["a.b"]).cache()
    by_id = {row.note_id: row for row in results.collect()}
    assert len(by_id) == len(rows)
    assert (by_id["null"].medications, by_id["null"].error) == ([], None)
    assert "the limit is" in by_id["long"].error and by_id["long"].entities is None
    assert (by_id[None]["a.b"], by_id[None].error) == (15, "the row has no id")

    extractor = Extractor.from_pretrained(**models)
    expected = [row | {"a.b": 12} for row in extractor.table(good).to_pylist()]
    assert any(by_id[note.id].relations for note in good)
    assert medication_table(results).toArrow().to_pylist() == rounded(expected)
    for document in extractor.pipe(good):
        links = [(r.type, r.head, r.tail, rounded(r.score)) for r in document.relations]
        assert [tuple(link) for link in by_id[document.id].relations] == links

    def loads(batches):
        import pyarrow as pa

        for _ in batches:
            yield pa.record_batch({"loads": [_load.cache_info().misses]})

    counts = notes.select("note_id").mapInArrow(loads, "loads long").collect()
    assert max(row.loads for row in counts) == 1

    # Without an entity model, the column of entities is linked.
    with_entities = results.where("error is null").join(
        notes.select("note_id", "note_text"), "note_id"
    )
    linked = extract(with_entities, relation_model=models["relation_model"]).collect()
    assert {row.note_id: len(row.relations) for row in linked} == {
        id: len(row.relations) for id, row in by_id.items() if row.error is None
    }
