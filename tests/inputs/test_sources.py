import csv
import datetime
import gzip
import io
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import CSV, JSONL, NOTES, messages, read, refusal, saved, texts

from medrel import Document, Entity, MedrelError
from medrel.formats import write_documents
from medrel.inputs.notes import BadNote


def separated(separator):
    return (
        CSV.replace("_id,", f"_id{separator}")
        .replace("7,", f"7{separator}")
        .replace("3,", f"3{separator}")
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.csv", CSV),
        ("N.CSV", "\ufeff" + CSV.replace("note_id,note_text", " Note ID,NoteText")),
        ("n.csv", "sep=;\n" + separated(";")),
        ("n.csv", "Notes of March,\n,\n" + CSV + ",\n\nnote_id,note_text\n"),
        ("n.csv", CSV.replace("text\n", "text,\n").replace('y"', 'y",').replace("sh", "sh,")),
        ("n.csv", "Notes\n" + CSV),
        ("n.csv", "Report,notes of March,by ward,all\n" + CSV + "\x1a"),
        ("n.txt", "Notes of March\n\n" + CSV),
        ("n.xls", separated("\t")),
        ("000_0.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("n.tsv", separated("\t")),
        ("n.txt", separated("\t")),
        ("export", separated("|")),
        ("n.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("n.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n\r\n")),
        ("n.json", JSONL),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_exports_as_people_save_them(tmp_path, name, content):
    items = read(saved(tmp_path, name, content))
    assert (texts(items), messages(items)) == (NOTES, [])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text(max_size=20).filter(lambda text: text not in ("NULL", "\\N")), max_size=4),
    st.sampled_from(",\t;|"),
)
def test_any_text_survives_a_csv(tmp_path_factory, notes, separator):
    rows = [(f"0{number}", text) for number, text in enumerate(notes)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("id", "text"), *rows])
    path = saved(tmp_path_factory.getbasetemp(), "any.csv", content.getvalue())
    assert texts(read(path)) == rows


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.sampled_from([b"", b"id,text\n", b'{"id": 1, "text": ', b"PAR1", b"\xff\xfe"]),
    st.lists(st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"}", b"SECRET x"])),
    st.sampled_from(["n.csv", "n.jsonl", "n.parquet", "n.txt", "n.csv.gz"]),
)
def test_any_bytes_give_notes_or_a_message_without_them(tmp_path_factory, start, rest, name):
    try:
        said = messages(read(saved(tmp_path_factory.getbasetemp(), name, start + b"".join(rest))))
    except MedrelError as error:
        said = [str(error)]
    assert not any("SECRET" in message for message in said)


def test_bad_notes_in_a_sound_table_are_reported_and_the_rest_read(tmp_path):
    content = b"id,text\nn1,ok\n,x\nn3,caf\xe9\nn1,again\n1.23457E+11,x\nn5,\nn6,NULL\n"
    items = read(saved(tmp_path, "n.csv", content))
    assert texts(items) == [("n1", "ok"), ("n5", ""), ("n6", "")]
    expected = [
        "line 3: the row has no id",
        "line 4: note n3 is not UTF-8",
        "note n1 has the id of an earlier note",
        "has lost its last digits",
    ]
    assert all(part in message for part, message in zip(expected, messages(items), strict=True))


def test_an_id_with_white_space_is_never_shown(tmp_path):
    items = read(saved(tmp_path, "n.csv", b"id,text\nJane Roe,ok\nJane Roe,ok\nJo Roe,\xe9\n"))
    assert [(bad.id, "Roe" in bad.message) for bad in items[1:]] == [(None, False)] * 2


def test_json_values(tmp_path):
    lines = ['{"id": 1.50, "text": null}', '{"id": 2, "text": 5}', '{"id": 3}', "[", '{"text": ""}']
    items = read(saved(tmp_path, "n.jsonl", "\n".join(lines)))
    assert texts(items) == [("1.50", "")]
    assert [item.id for item in items[1:]] == ["2", "3", None, None]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"), [("n.csv", CSV), ("n.txt", "Café")], ids=["csv", "txt"]
)
def test_other_encodings_are_named_not_guessed(tmp_path, encoding, name, content):
    path = saved(tmp_path, name, content.encode(encoding))
    assert texts(read(path, encoding=encoding))[0][1].startswith("Café")
    try:
        (message,) = messages(read(path))
    except MedrelError as error:
        message = str(error)
    assert "--encoding" in message


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("n.csv", "key,prose\n1,x", {}, "its columns are key, prose. Name it with --text_column"),
        ("n.csv", "1,Jane Roe\n2,note", {}, "2 cells, which may not be a header"),
        ("n.csv", "id,text,note\n", {}, "could be in text or note"),
        ("n.csv", "id,text,text\n", {}, "2 columns named 'text'"),
        ("n.csv", CSV, {"keep_columns": ["ward"]}, "no column 'ward' for --keep_columns"),
        ("n.csv", CSV, {"id_column": "note_text"}, "both the id and the text"),
        ("n.csv", CSV, {"encoding": "klingon"}, "no text encoding"),
        ("n.csv", CSV, {"entities": True}, "--entity_model"),
        ("n.csv", "", {}, "is empty"),
        ("n.csv.gz", gzip.compress(CSV.encode())[:-12], {}, "cut short"),
        ("n.csv", "Roe,Stable\nDoe,Well", {}, "2 cells, which may not be a header"),
        ("n.csv", "1,Note,Jane Roe is well\n2,Note,x", {}, "3 cells, which may not be a header"),
        ("n.csv", "Roe,x\n", {"text_column": "body"}, "may not be a header"),
        ("n.csv", "note_id,note_text\nJane Roe is well,1\n", {}, "columns are swapped"),
        ("n.csv", CSV, {"person_column": "mrn"}, "no column 'mrn' for --person_column"),
        ("n.csv", CSV, {"dialect": "oracle"}, "choose from csv, spark"),
        ("n.txt", "1\tP1\tJane Roe is well\n2\tP2\tSo is he\n", {}, "may not be a header"),
        ("n.txt", "10001|Jane Roe is well\n10002|So is he\n", {}, "looks like a table"),
        ("n.txt", "ENC_ID\tRPT\n1\tJane Roe", {}, "looks like a table.*--text_column"),
        ("n.txt", "Roe is well.\nnote_id,note_text\n1,x", {}, "sentences above it"),
        ("n.jsonl", '[{"text": "x"},\n{"text": "Roe', {}, "line 2: this is not valid JSON"),
        ("n.jsonl", '[{"text": "x"},', {}, "cut short"),
        ("n", "%PDF-1.7", {}, "is a PDF file"),
        ("n.parquet", "PAR1 Jane Roe", {}, "damaged or not fully copied"),
        ("n.xlsx", "PK", {}, "damaged"),
        ("n.docx", "PK", {}, "Save it as CSV"),
        ("n.txt", "aspirin", {"keep_columns": ["ward"]}, "no columns to choose from"),
    ],
    ids=lambda value: "",
)
def test_refusals_name_the_cause(tmp_path, name, content, options, message):
    with pytest.raises(MedrelError, match=message) as error:
        read(saved(tmp_path, name, content), **options)
    assert "Roe" not in str(error.value)


def test_named_columns_and_row_numbers(tmp_path, caplog):
    path = saved(tmp_path, "n.csv", "mrn,prose,ward\n001,a,B\n001,b,C\n")
    items = read(path, text_column="prose", keep_columns=["MRN", "ward"])
    assert texts(items) == [("1", "a"), ("2", "b")]
    assert items[1].meta == {"mrn": "001", "ward": "C"}
    assert "numbered from 1" in caplog.text


def test_parquet_file_and_folder_of_parts(tmp_path):
    table = pa.table(
        {
            "note_id": [2**60, None],
            "note_text": pa.array(["aspirin", "x"]).dictionary_encode(),
            "seen": [datetime.datetime(2024, 3, 1, 8, 30), None],
            "weight": [Decimal("70.50"), None],
        }
    )
    saved(tmp_path, "parts/_SUCCESS", "")
    for part in ("a", "b"):
        pq.write_table(table, tmp_path / "parts" / f"{part}.parquet")
    note, bad = read(tmp_path / "parts" / "a.parquet", keep_columns=["seen", "weight"])
    assert note == Document(
        str(2**60), "aspirin", meta={"seen": "2024-03-01 08:30:00", "weight": "70.50"}
    )
    assert "row 2: the row has no id" in bad.message
    assert len(read(tmp_path / "parts")) == 4


def test_folder_and_archive_of_text_files(tmp_path, caplog):
    files = {"007.txt": "\ufeffa\r\nb", "ward/007.TXT": "", "bad.txt": b"\xff", ".hidden": "x"}
    files |= {"scan.pdf": "x", "earlier.jsonl": '{"id": "1", "text": "", "entities": []}'}
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        for name, content in files.items():
            archive.write(saved(tmp_path / "notes", name, content), name)
    for source in ("notes", "notes.zip"):
        items = read(tmp_path / source)
        assert texts(items) == [("007", "a\r\nb"), ("ward/007", "")]
        assert [item.id for item in items if isinstance(item, BadNote)] == ["bad"]
    assert "leaving out 2 files (.jsonl, .pdf)" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        *("Note, see below\naspirin", "Text\nrash", "{brace} aspirin", "", "[x] aspirin"),
        "ID | Allergen | Notes\n1 | penicillin | rash\n",
        "ID\tAllergen\tNotes\n1\tpenicillin\trash\n\nStart warfarin.",
        "Drug\tDose\tNotes\naspirin\t81 mg\twith food\n",
        "MRN\tName\n123\tRoe\nStart warfarin 5 mg.",
        "1\taspirin 81 mg daily\n2\twarfarin 5 mg daily\n",
        "0800\t81mg\taspirin by mouth daily\n2000\t5mg\twarfarin by mouth daily\n",
        "Allergies\nid,text\n1,penicillin\n",
        "Drug     Dose\n-------- ----\naspirin  81 mg\n",
        "ID: vancomycin, day 3\nCV: stable, no change\n",
        "{\\rtf1 aspirin}",
        "Medication,Dose,Notes\nwarfarin,5 mg,nightly\n",
        "drug\tdose\tnotes\nwarfarin\t5 mg\tnightly\n",
        "Allergies\nID,Allergen,Notes\n1,penicillin,rash\n",
        "NOTE_ID: A7\nNOTE_TEXT: aspirin",
        "<p>NOTE_ID</p><p>A7</p><p>NOTE_TEXT</p><p>aspirin</p>",
    ],
)
def test_a_note_that_resembles_an_export_is_a_note(tmp_path, text):
    assert texts(read(saved(tmp_path, "n.txt", text))) == [("n", text)]
    assert texts(read(tmp_path)) == [("n", text)]


@pytest.mark.parametrize(
    ("content", "expected"), [("aspirin", [("stdin", "aspirin")]), (CSV, NOTES), (JSONL, NOTES)]
)
def test_standard_input(monkeypatch, content, expected):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert texts(read("-")) == expected


@pytest.mark.parametrize(
    ("format", "name"),
    [("brat", "c"), ("made", "c"), ("bioc", "c.xml"), ("bioc", "c.json"), ("jsonl", "c.jsonl")],
)
def test_annotated_corpora_keep_their_entities(tmp_path, format, name):
    document = Document("n1", "aspirin", (Entity("T1", "Drug", ((0, 7),)),))
    write_documents([document], tmp_path / name, format)
    (note,) = read(tmp_path / name, entities=True)
    assert (note.id, [e.spans for e in note.entities]) == ("n1", [((0, 7),)])


@pytest.mark.parametrize("format", ["brat", "made"])
def test_a_bad_note_in_a_corpus_is_reported_and_the_others_go_on(tmp_path, format):
    write_documents([Document(id, "aspirin") for id in "abcd"], tmp_path / "c", format)
    for id in "bd":
        next(path for path in tmp_path.rglob(f"{id}*") if path.suffix in ("", ".txt")).write_bytes(
            b"caf\xe9"
        )
    items = read(tmp_path / "c")
    assert [type(item) for item in items] == [Document, BadNote, Document, BadNote]
    assert items[1].id == "b" and "not UTF-8" in items[1].message


def test_a_folder_that_a_link_also_leads_to_is_read_once(tmp_path):
    (tmp_path / "2026").mkdir()
    (tmp_path / "2026/n1.txt").write_text("rash")
    (tmp_path / "latest").symlink_to("2026")
    assert texts(read(tmp_path)) == [("2026/n1", "rash")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "rash", "b.csv": CSV}, "mixes text files with b.csv"),
        ({"a.txt": "rash", "b.txt": CSV}, "b.txt, which looks like a table"),
        ({"a.txt": CSV, "b.txt": "rash"}, "with b.txt, which is a note"),
        ({"a.csv": CSV, "b.csv": "note_id,body\n"}, "differ in their columns"),
        ({"a.csv": CSV, "_delta_log/0.json": "{}"}, "deleted rows"),
        ({"a.pdf": "x"}, "no text files and no tables"),
    ],
)
def test_a_folder_of_mixed_things_is_refused(tmp_path, files, message):
    for name, content in files.items():
        saved(tmp_path, name, content)
    assert message in refusal(tmp_path)[1]


def test_a_list_of_the_notes_or_an_earlier_table_may_lie_among_them(tmp_path):
    saved(tmp_path, "a.txt", "rash")
    saved(tmp_path, "medications.csv", "note_id,drug,sentence\n")
    assert texts(read(tmp_path)) == [("a", "rash")]
