import pyarrow.parquet as pq
import pytest
from clinic import read_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from medrel import Document, Entity, MedrelError, Relation
from medrel.outputs.medications import DRUG_COLUMNS, MedicationTable, schema_of
from medrel.outputs.output import Output
from medrel.outputs.table_files import as_inert_text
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
    Output("csv", **options).write([document], tmp_path / "t.csv")
    rows = read_csv(tmp_path / "t.csv")
    hidden = () if figures else ("note_id", "_offsets", "_probability", "sentence", *DRUG_COLUMNS)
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
    Output("parquet").write([MADE_NOTE], tmp_path / "t.parquet")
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


def test_an_unlinked_disorder_is_no_event_even_if_every_linked_one_is(tmp_path):
    document = note(
        "Has diabetes. Aspirin caused rash.",
        {"diabetes": "Disorder", "Aspirin": "Substance", "rash": "Disorder"},
        [("ADE", "rash", "Aspirin")],
    )
    assert csv_rows(tmp_path, document) == [
        {"disorder": "diabetes"},
        {"substance": "Aspirin", "ade": "rash"},
    ]


@pytest.mark.parametrize("anchor", [None, "ADE"])
def test_a_link_written_with_the_drug_first(tmp_path, anchor):
    mentions = {"warfarin": "Drug", "bleed": "ADE"}
    document = note("warfarin caused bleed", mentions, [("ADE-Drug", "warfarin", "bleed")])
    assert csv_rows(tmp_path, document, anchor=anchor) == [{"drug": "warfarin", "ade": "bleed"}]


@pytest.mark.parametrize(("link", "column"), [("has_dose", "has_dose"), ("do", "dose")])
def test_a_type_that_is_never_linked_has_rows(tmp_path, link, column):
    mentions = {"warfarin": "Drug", "5 mg": "Dose", "bleed": "Harm"}
    document = note("warfarin 5 mg. Severe bleed.", mentions, [(link, "5 mg", "warfarin")])
    assert csv_rows(tmp_path, document) == [{"drug": "warfarin", column: "5 mg"}, {"harm": "bleed"}]


def test_a_type_that_the_schema_lacks_is_reported(tmp_path, caplog):
    document = note("warfarin, bleed", {"warfarin": "Drug", "bleed": "Harm"})
    assert csv_rows(tmp_path, document, schema=N2C2) == [{"drug": "warfarin"}]
    assert "type Harm" in caplog.text


def test_values_line_up_with_their_offsets_despite_semicolons(tmp_path):
    mentions = {"warfarin": "Drug", "nausea; vomiting": "ADE", "rash": "ADE"}
    links = [("ADE-Drug", event, "warfarin") for event in ("nausea; vomiting", "rash")]
    document = note("warfarin: nausea; vomiting, then rash", mentions, links)
    (row,) = csv_rows(tmp_path, document, figures=True)
    assert (row["ade"], row["ade_offsets"]) == ("nausea, vomiting; rash", "[10, 26]; [33, 37]")


NAMES = st.sampled_from(
    "Drug drug drug_probability drug_offsets ADE ade_other status Sentence note_id a a_link".split()  # noqa: SIM905
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=4), st.sets(NAMES))
def test_no_two_columns_share_a_name(links, kept):
    entities, relations = [], []
    for name, *types in links:
        ends = [Entity(f"{len(entities) + n}", type, ((0, 1),)) for n, type in enumerate(types)]
        entities += ends
        relations.append(Relation(name, ends[0].id, ends[1].id))
    document = Document("n", "x", tuple(entities), tuple(relations))
    output = Output("arrow", Schema.infer([document]), kept=dict.fromkeys(sorted(kept)))
    (batch,) = output.arrow_batches([document])
    assert len({name.casefold() for name in batch.column_names}) == batch.num_columns


def test_known_schemas_are_recognised():
    assert schema_of([MADE_NOTE]) == MADE
    assert schema_of([note("zorvex", {"zorvex": "Drug"})]) == N2C2
    assert schema_of([note("zorvex", {"zorvex": "Pill"})]).name == "inferred"


def test_no_notes_give_an_empty_table_with_its_columns(tmp_path):
    Output("parquet", N2C2).write([], tmp_path / "t.parquet")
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
