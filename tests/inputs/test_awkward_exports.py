"""Exports as databases really write them. Their contents are invented."""

import datetime
import io
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import messages, read, refusal, texts

EXPORTS = Path(__file__).parent / "awkward/exports"
LISINOPRIL, WARFARIN = "Continue lisinopril 10 mg daily.", "Start warfarin 5 mg nightly."
METFORMIN = "Takes metformin 500 mg twice daily."
BOTH = [("1", LISINOPRIL), ("2", WARFARIN)]
WORDS = ("lisinopril", "warfarin", "HIV", "Dizzy", "aspirin", "Progress", "water", "Cut")


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("missing-quote/notes.csv", ["line 2:", "quote"]),
        ("quote-merge/notes.csv", ["line 2:", "quote", "--dialect unquoted"]),
        ("unquoted-lines/notes.csv", ["line 3:", "unlike those above", "must be in quotes"]),
        ("comma-shift/notes.csv", ["line 2:", "4 cells", "must be in quotes"]),
        ("cut/notes.csv", ["line 3:", "cut short"]),
        ("wrong-text/notes.csv", ["note_body or Note", "--text_column"]),
        ("backslash-quoted-csv/notes.csv", ["line 2:", "--dialect spark"]),
        ("stray-jsonl", ["mixes text files with old.jsonl"]),
        ("stray-ann", ["mixes brat annotations with text files"]),
    ],
)
def test_damage_stops_the_run_before_any_doubtful_note(source, parts):
    notes, message = refusal(EXPORTS / source)
    assert notes == []
    assert all(part in message for part in parts), message
    assert not any(word in message for word in WORDS)


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("export-as-note/folder", {}, BOTH),
        ("export-as-note/folder/jan.txt", {}, BOTH),
        ("export-as-note/notes.rpt", {}, BOTH),
        ("export-as-note/notes.txt", {}, BOTH),
        ("export-as-note/spaces.txt", {}, BOTH),
        ("clarity-line/notes.csv", {}, [("1", f"{LISINOPRIL}\n{WARFARIN}"), ("2", METFORMIN)]),
        ("wrong-text/notes.csv", {"text_column": "note_body"}, BOTH[:1]),
        ("sqlcmd/notes.csv", {}, BOTH[:1]),
        ("json-array/notes.json", {}, BOTH),
        ("spark-temp", {}, BOTH[:1]),
        ("hive", {}, BOTH),
        ("athena", {}, BOTH[:1]),
        ("athena/000000_0", {}, BOTH[:1]),
        (
            "float-id/notes.parquet",
            {},
            [("12345678901", LISINOPRIL), ("20000000000", WARFARIN), ("7", METFORMIN)],
        ),
        (
            "backslash-quoted-csv/notes.csv",
            {"dialect": "spark"},
            [
                ("1", 'He calls it his "water pill" and takes furosemide 20 mg daily.'),
                ("2", LISINOPRIL),
            ],
        ),
        (
            "quote-merge/notes.csv",
            {"dialect": "unquoted"},
            [
                ("1", f'"Dizzy since Monday. {LISINOPRIL}'),
                ("2", WARFARIN),
                ("3", f"{METFORMIN} Height 5'10\""),
                ("4", LISINOPRIL),
            ],
        ),
    ],
)
def test_awkward_exports_give_their_notes(source, options, expected):
    items = read(EXPORTS / source, **options)
    assert (texts(items), messages(items)) == (expected, [])


def test_a_merge_is_also_found_in_tsv(tmp_path):
    path = tmp_path / "notes.tsv"
    path.write_text((EXPORTS / "quote-merge/notes.csv").read_text().replace(",", "\t"))
    assert "--dialect unquoted" in refusal(path)[1]


def test_a_note_that_holds_a_table_is_one_note():
    path = EXPORTS / "note-as-export/note.txt"
    assert texts(read(path)) == texts(read(path.parent)) == [("note", path.read_text())]


def test_a_json_array_on_standard_input(monkeypatch):
    content = (EXPORTS / "json-array/notes.json").read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert texts(read("-")) == BOTH


def test_a_partition_is_a_column():
    notes = read(EXPORTS / "hive", keep_columns=["year"])
    assert [note.meta for note in notes] == [{"year": "2025"}, {"year": "2026"}]


def test_patients_stored_as_floats_are_whole_numbers():
    notes = read(EXPORTS / "float-id/notes.parquet")
    assert [note.meta["person_id"] for note in notes] == ["10000000001", None, "5"]


def test_decimal_ids_and_sparks_far_dates(tmp_path):
    table = {
        "note_id": pa.array([Decimal(12345678901), Decimal(0)], pa.decimal128(38, 10)),
        "note_date": [datetime.datetime(9999, 12, 31), None],
        "note_text": ["a", "b"],
    }
    path = tmp_path / "n.parquet"
    pq.write_table(pa.table(table), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert [(note.id, note.meta["note_date"]) for note in read(path)] == [
        ("12345678901", "9999-12-31 00:00:00"),
        ("0", None),
    ]


@pytest.mark.parametrize("ids", [pa.array([2.0**60]), pa.array([2.0**24 + 2], pa.float32())])
def test_a_float_too_large_to_be_exact_is_no_id(ids):
    (message,) = messages(read(pa.table({"note_id": ids, "note_text": ["a"]})))
    assert "lost its last digits" in message
