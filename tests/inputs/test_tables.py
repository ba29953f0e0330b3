"""Every kind of table gives what a clean CSV gives."""

import datetime
import gzip
import json
import random
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import messages, read, refusal, saved, texts

from medrel import Document
from medrel.inputs.columns import ReadOptions
from medrel.inputs.sources import open_source

NAMES = ["NOTE_ID", "PAT_ID", "Note Date", "ward", "NOTE_TEXT"]
ROWS = [
    [12345678901, "007", datetime.date(2026, 3, 1), "A", 'Café "81 mg",\ndaily'],
    [2, "8", datetime.date(2026, 3, 2), "B", "rash"],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
EXPECTED = [
    Document(str(id), text, meta={"PAT_ID": person, "Note Date": str(date)})
    for id, person, date, _, text in ROWS
]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def csv_parts(folder):
    saved(folder, "_SUCCESS", "")
    saved(folder, "README.txt", "The notes of March.")
    saved(folder, "part-0.csv", "")
    saved(folder, "part-1.csv", FRAME[:1].to_csv(index=False))
    saved(
        folder, "part-2.csv.gz", gzip.compress(FRAME[1:][NAMES[::-1]].to_csv(index=False).encode())
    )
    saved(folder, "_temporary/0/part-3.csv", FRAME.to_csv(index=False))
    return folder


def zipped(folder):
    with zipfile.ZipFile(folder / "n.zip", "w") as archive:
        archive.writestr("notes.csv", FRAME.to_csv(index=False))
    return folder / "n.zip"


def json_parts(folder):
    for number, record in enumerate(RECORDS):
        saved(folder, f"part-{number}.json", json.dumps(record, default=str))
    return folder


def partitioned(folder):
    pq.write_to_dataset(pa.Table.from_pylist(RECORDS), folder, ["PAT_ID", "ward"])
    return folder


def as_json(value, **options):
    return lambda folder: saved(folder, "n.json", json.dumps(value, default=str, **options))


SOURCES = {
    "csv": lambda folder: saved(folder, "n.csv", FRAME.to_csv(index=False)),
    "excel": lambda folder: workbook(folder / "n.xlsx", notes=[NAMES, *ROWS]),
    "excel with titles": lambda folder: workbook(
        folder / "export",
        sql=[["select *"]],
        notes=[[], ["Notes"], *([None, *row] for row in (NAMES, ROWS[0], [], ROWS[1]))],
    ),
    "sheets": lambda folder: workbook(folder / "n.xlsx", a=[NAMES, ROWS[0]], b=[NAMES, ROWS[1]]),
    "array": as_json(RECORDS),
    "indented array": as_json(RECORDS, indent=1),
    "wrapped array": as_json({"count": 2, "notes": RECORDS}),
    "indented wrapped array": as_json({"data": RECORDS}, indent=2),
    "float ids": as_json([record | {"NOTE_ID": float(record["NOTE_ID"])} for record in RECORDS]),
    "csv parts": csv_parts,
    "json parts": json_parts,
    "zip": zipped,
    "partitions": partitioned,
    "pandas": lambda _: FRAME,
    "pandas index": lambda _: FRAME.set_index(["PAT_ID", "NOTE_ID"]),
    "pandas objects": lambda _: FRAME.astype({"NOTE_ID": float, "PAT_ID": "category"}).assign(
        other=[{1}, 2]
    ),
    "polars": lambda _: pl.DataFrame(RECORDS).cast({"PAT_ID": pl.Categorical}),
    "lazy polars": lambda _: pl.LazyFrame(RECORDS),
    "arrow": lambda _: pa.Table.from_pylist(RECORDS),
    "batch": lambda _: pa.RecordBatch.from_pylist(RECORDS),
    "batch reader": lambda _: pa.Table.from_pylist(RECORDS).to_reader(),
    "dict": lambda _: FRAME.to_dict("list"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_the_same_notes_patients_and_dates(tmp_path, kind):
    with open_source(SOURCES[kind](tmp_path), ReadOptions()) as source:
        assert source.count() == 2
        assert list(source.items) == EXPECTED
    assert list(source.kept) == [source.person_column, source.date_column] == NAMES[1:3]
    assert source.described.endswith(
        ": text from NOTE_TEXT, ids from NOTE_ID, patients from PAT_ID, dates from Note Date"
    )


def test_other_patient_and_date_columns_or_none():
    assert read(FRAME, person_column="Ward", date_column="")[0].meta == {"ward": "A"}
    note = read(FRAME, id_column="pat_id", date_column="")[0]
    assert (note.id, note.meta) == ("007", {"PAT_ID": "007"})


def test_a_series_has_its_index_for_ids():
    series = pd.Series(["a", None], index=pd.Index(["P1", "P2"], name="mrn"))
    assert read(series) == [
        Document("P1", "a", meta={"mrn": "P1"}),
        Document("P2", "", meta={"mrn": "P2"}),
    ]
    assert texts(read(pd.Series(["a", "b", "c"])[1:])) == [("1", "b"), ("2", "c")]
    assert texts(read(pd.DataFrame({"text": ["a"]}, index=["n7"]))) == [("n7", "a")]
    assert read(pd.Series([Document("n", "a")])) == [Document("n", "a")]


@pytest.mark.parametrize("column", [list, iter, pl.Series, pa.array])
def test_texts_are_numbered(column):
    assert texts(read(column(["a", "b"]))) == [("1", "a"), ("2", "b")]


def test_documents_bring_their_patients():
    notes = [Document("1", "a", meta={"mrn": "7", "ward": "A"}), Document("2", "b")]
    with open_source(notes, ReadOptions()) as source:
        assert [note.meta[source.person_column] for note in source.items] == ["7", None]


def test_a_repeated_id_is_a_bad_note_everywhere(tmp_path):
    frame = pd.DataFrame({"id": ["n1", "n2", "n1"], "text": ["a", "b", "c"]})
    saved(tmp_path, "n.csv", frame.to_csv(index=False))
    for name, text in {"n1.text": "a", "n1.txt": "c", "n2.txt": "b"}.items():
        saved(tmp_path / "folder", name, text)
    documents = [Document(*row) for row in frame.to_numpy()]
    for source in (frame, frame.set_index("id").text, documents, *tmp_path.iterdir()):
        items = read(source)
        assert texts(items) == [("n1", "a"), ("n2", "b")]
        assert ["note n1 has the id of an earlier note" in m for m in messages(items)] == [True]


def test_a_column_of_titles_is_not_taken_for_the_text():
    frame = {"id": [1], "note": ["Progress Note"], "dictation": ["Continue lisinopril 10 mg daily"]}
    assert "could be in note or dictation" in refusal(frame)[1]
    assert texts(read(frame, text_column="note")) == [("1", "Progress Note")]
    assert texts(read({"id": [1], "note": ["rash"], "author": ["Jo Roe, MD"]})) == [("1", "rash")]


def test_text_that_excel_has_spoilt_is_reported(tmp_path):
    rows = [["id", "text"], [1, "#NAME?"], [2, "x" * 32_767], [123456789012345678, "a"], [4, "ok"]]
    items = read(workbook(tmp_path / "n.xlsx", notes=rows))
    assert texts(items) == [("4", "ok")]
    expected = ["row 2: note 1 has a formula", "row 3: note 2 fills its cell", "last digits"]
    assert all(part in message for part, message in zip(expected, messages(items), strict=True))


@pytest.mark.parametrize("width", [7, 250])
def test_pieces_cut_at_a_fixed_width_are_joined_in_any_order(width):
    notes = {"a": "warfarin 2.5 mg, " * 200, "b": "lisinopril 10 mg" * 20, "c": "rash"}
    rows = [
        {"note_id": id, "line": at // width + 1, "note_text": text[at : at + width]}
        for id, text in notes.items()
        for at in range(0, len(text), width)
    ]
    random.Random(0).shuffle(rows)
    assert dict(texts(read(pa.Table.from_pylist(rows)))) == notes


def test_a_note_with_a_piece_amiss_is_reported(tmp_path):
    rows = ["1,P1,1,a", "1,P1,3,c", "2,P2,1,a", "2,P3,2,b", "3,P3,2,b", "4,P4,1,a", "4,,2,b"]
    rows += ["5,P5,1,a", "5,P5,1,b", ",P6,1,a"]
    items = read(
        saved(tmp_path, "n.csv", "\n".join(["note_id,mrn,LINE,note_text", *rows, "6,,1,long"]))
    )
    assert [item.id for item in items] == ["1", "2", "3", "4", "5", None, "6"]
    assert texts(items) == [("4", "a\nb"), ("6", "long")] and items[3].meta == {"mrn": "P4"}
    assert "differ in mrn" in items[1].message and "missing or repeated" in items[2].message


def test_a_column_called_line_may_mean_something_else():
    frame = {"id": [1, 2], "line": ["2", "central"], "text": ["a", "b"]}
    assert texts(read(frame)) == [("1", "a"), ("2", "b")]


@pytest.mark.parametrize("name", ["n.csv", "n.json", "pieces.csv"])
def test_memory_does_not_grow_with_the_rows(tmp_path, name):
    def peak(count):
        frame = pd.DataFrame({"id": range(count), "text": "aspirin " * 40})
        frame = frame.assign(line=1) if name == "pieces.csv" else frame
        content = frame.to_json(orient="records") if name == "n.json" else frame.to_csv(index=False)
        path = saved(tmp_path, name, content)
        tracemalloc.start()
        try:
            with open_source(path, ReadOptions()) as source:
                assert sum(isinstance(item, Document) for item in source.items) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2100) + 100_000 > peak(4200)


def test_a_repeat_is_found_however_far_back_the_first_is():
    odd = ["é", "'\\xe9'", "\udce9", "a\0b", "a\0c", "01", "1.0"]
    assert not messages(read(Document(str(id), "") for id in [*odd[::2], *range(1500), *odd[1::2]]))
    assert len(messages(read(Document(str(id), "") for id in [*odd, *range(1500), *odd]))) == 7
    ids = [*range(2500), 0, 1500, 2499]
    items = read(Document(str(id), "") for id in ids)
    assert [item.id for item in items if not isinstance(item, Document)] == ["0", "1500", "2499"]
