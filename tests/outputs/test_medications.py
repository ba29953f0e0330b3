import csv

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medrel import Document, Entity, MedrelError, Relation
from medrel.outputs.medications import MedicationTable, schema_of
from medrel.outputs.table_files import as_inert_text
from medrel.outputs.writers import write_output
from medrel.schema import MADE, N2C2, Schema


def note(text, mentions, links=()):
    """Mentions are {words: type}; links are (type, head words, tail words)."""
    entities = tuple(
        Entity(words, type, ((text.index(words), text.index(words) + len(words)),), 0.5)
        for words, type in mentions.items()
    )
    return Document("n1", text, entities, tuple(Relation(*link, 0.25) for link in links))


MADE_NOTE = note(
    "lisinopril 10 mg daily. A mild dry\ncough, dizziness. Severe rash. Some nausea.",
    {"lisinopril": "Drug", "10 mg": "Dose", "daily": "Frequency", "mild": "Severity"}
    | {"dry\ncough": "ADE", "dizziness": "ADE", "Severe": "Severity", "rash": "ADE"}
    | {"nausea": "SSLIF"},
    [
        ("do", "10 mg", "lisinopril"),
        ("fr", "daily", "lisinopril"),
        ("adverse", "dizziness", "lisinopril"),
        ("adverse", "dry\ncough", "lisinopril"),
        ("severity_type", "mild", "dry\ncough"),
        ("severity_type", "Severe", "rash"),
    ],
)


def csv_rows(tmp_path, document, figures=False, **options):
    write_output([document], tmp_path / "t.csv", "csv", **options)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    hidden = () if figures else ("note_id", "_offsets", "_probability", "sentence", "as_needed")
    return [{k: v for k, v in row.items() if v and not k.endswith(hidden)} for row in rows]


def test_rows_of_the_table(tmp_path):
    assert csv_rows(tmp_path, MADE_NOTE) == [
        {"drug": "lisinopril", "dose": "10 mg", "frequency": "daily"}
        | {"ade": "dry cough (mild); dizziness", "severity": "mild"},
        {"ade": "rash (Severe)", "severity": "Severe"},
        {"sslif": "nausea"},
    ]
    linked, loose, _ = csv_rows(tmp_path, MADE_NOTE, figures=True)
    assert linked["drug_offsets"] == "[0, 10]"
    assert linked["ade_offsets"] == "[31, 40]; [42, 51]"
    assert linked["ade_link_probability"] == "0.2500; 0.2500"
    assert loose["ade_probability"] == "0.5000"
    assert "ade_link_probability" not in loose


def test_parquet_has_lists(tmp_path):
    write_output([MADE_NOTE], tmp_path / "t.parquet", "parquet")
    linked, loose, _ = pq.read_table(tmp_path / "t.parquet").to_pylist()
    assert (linked["drug"], linked["ade"]) == ("lisinopril", ["dry cough (mild)", "dizziness"])
    assert linked["drug_offsets"] == [{"start": 0, "end": 10}]
    assert (loose["drug"], loose["dose"], loose["ade_link_probability"]) == (None, [], [None])


def test_another_anchor(tmp_path):
    cough, dizziness, rash, _ = csv_rows(tmp_path, MADE_NOTE, anchor="ade")
    assert cough["ade"] == "dry cough" and cough["severity"] == "mild"
    assert cough["drug"] == dizziness["drug"] == "lisinopril (10 mg, daily)"
    assert rash == {"ade": "rash", "severity": "Severe"}
    with pytest.raises(MedrelError, match="must be one of Drug, Dose"):
        MedicationTable(MADE, "Pill")


def test_an_unlinked_mention_claims_no_role_that_it_may_not_have(tmp_path):
    document = note(
        "zorvex gout rash cough",
        {"zorvex": "Drug", "gout": "Disorder", "rash": "Disorder", "cough": "Disorder"},
        [("Reason-Drug", "gout", "zorvex"), ("ADE-Drug", "rash", "zorvex")],
    )
    assert csv_rows(tmp_path, document) == [
        {"drug": "zorvex", "ade": "rash", "reason": "gout"},
        {"disorder": "cough"},
    ]


def test_known_schemas_are_recognised():
    assert schema_of([MADE_NOTE]) == MADE
    assert schema_of([note("zorvex", {"zorvex": "Drug"})]) == N2C2
    assert schema_of([note("zorvex", {"zorvex": "Pill"})]).name == "inferred"


def test_no_notes_give_an_empty_table_with_its_columns(tmp_path):
    write_output([], tmp_path / "t.parquet", "parquet", N2C2)
    table = pq.read_table(tmp_path / "t.parquet")
    assert (table.num_rows, table.column_names[:3]) == (0, ["note_id", "drug", "strength"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from("ABC"), min_size=1, max_size=6), st.data())
def test_no_mention_or_link_disappears(types, data):
    entities = [Entity(str(n), type, ((n, n + 1),)) for n, type in enumerate(types)]
    ids = st.sampled_from([entity.id for entity in entities])
    links = data.draw(st.lists(st.builds(Relation, st.sampled_from("ab"), ids, ids), min_size=1))
    links = {Relation(link.type, link.head, link.tail) for link in links}
    document = Document("n", "x" * len(types), tuple(entities), tuple(sorted(links, key=repr)))
    schema = Schema.infer([document])
    table = MedicationTable(schema, data.draw(st.sampled_from(schema.linkable_types)))
    rows = table.rows(document)
    values = [value for row in rows for value in row.walk()]
    assert {v.entity for v in values} == set(entities)
    assert {v.link for v in values} - {None} == links
    anchors = [entity for entity in entities if entity.type == table.anchor]
    assert [row.entity for row in rows if row.entity.type == table.anchor] == anchors


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *((cell, f"'{cell}") for cell in ("=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\tx", "＝1")),
        *((cell, cell) for cell in ("007", "-42", "5-10 mg", "a; b")),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_cells_are_not_formulas(cell, written):
    assert as_inert_text(cell) == written
