"""Extraction with the starter, on Spark in local mode."""

import os
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from medrel import Extractor, MedrelError
from medrel.document import MAX_NOTE_CHARACTERS

ROWS = [
    (1, 12, "01/02/2026", "a", "She takes lisinopril 10 mg daily for hypertension."),
    (2, 12, "13/02/2026", "b", "Lisinopril was stopped because of a dry cough."),
    (3, 13, "02/03/2026", "c", "Continue Lipitor 40 mg at bedtime. Allergic to penicillin."),
    (4, 13, "03/03/2026", "d", None),
]
BAD_ROWS = [
    (id, 14, "04/03/2026", "e", text)
    for id, text in ((5, "x" * (MAX_NOTE_CHARACTERS + 1)), (None, "x"), (6, "x"), (6, "y"))
]
COLUMNS = {
    "note_id": "long",
    "mrn": "long",
    "note_date": "string",
    "a.b": "string",
    "text": "string",
}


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


def test_spark_equals_one_process(spark, tmp_path):
    """One test, because a session takes seconds to start."""
    from medrel.extraction.spark import extract, medication_table, patient_table, write
    from medrel.extraction.spark.annotating import _load

    types = ", ".join(f"`{name}` {kind}" for name, kind in COLUMNS.items())
    notes = spark.createDataFrame(spark.sparkContext.parallelize(ROWS + BAD_ROWS, 3), types)
    options = {"keep_columns": ["a.b"], "min_probability": 0.6}
    results = extract(notes, **options, keep_text=True).cache()
    found = results.collect()
    assert [row.note_id for row in found] == [row[0] for row in ROWS + BAD_ROWS]
    empty, long, nameless, *repeats = found[3:]
    assert (empty.medications, empty.error) == ([], None)
    assert "the limit is" in long.error and long.entities is None
    assert (nameless["a.b"], nameless.error) == ("e", "the row has no id")
    assert all("2 notes have this id" in row.error for row in repeats)

    extractor = Extractor.from_pretrained()
    local = pa.table(list(zip(*ROWS, strict=True)), list(COLUMNS))
    for row, note in zip(found, extractor.pipe(local), strict=False):
        assert [e.attributes for e in row.entities] == [e.attributes for e in note.entities]
        assert [r.score for r in row.relations] == [r.score for r in note.relations]
    assert "status" in found[0].entities[0].attributes
    table = medication_table(results).toArrow().to_pylist()
    expected = extractor.table(local, **options).to_pylist()
    assert [row | {"note_id": str(row["note_id"])} for row in table] == expected
    patients = patient_table(results).toArrow().sort_by("person_id").to_pylist()
    assert patients and patients == extractor.table(local, per="patient").to_pylist()

    assert write(results, tmp_path / "spark", to="fhir") == len(ROWS)
    extractor.write(local, tmp_path / "local", to="fhir")
    files = [
        {path.name: path.read_text() for path in (tmp_path / name).iterdir()}
        for name in ("spark", "local")
    ]
    assert files[0] and files[0] == files[1]
    with pytest.raises(MedrelError, match="date_order"):
        patient_table(results.where("note_id = 1"))
    with pytest.raises(MedrelError, match="keep_text=True"):
        patient_table(results.drop("text"))

    def loads(batches):
        for _ in batches:
            yield pa.record_batch({"loads": [_load.cache_info().misses]})

    counts = notes.select("note_id").mapInArrow(loads, "loads long").collect()
    assert max(row.loads for row in counts) == 1

    # With only a relation model, the column of entities is linked.
    given = results.where("error is null").select("note_id", "text", "entities")
    linked = extract(given, relation_model="starter").collect()
    assert [[e.spans for e in row.entities] for row in linked] == [
        [e.spans for e in row.entities] for row in found[:4]
    ]
    assert linked[0].relations
