import csv
import io
import random
import re
import uuid

import pytest
from reading import messages, read, refusal, saved, texts

from medrel import MedrelError
from medrel.inputs.columns import ReadOptions
from medrel.inputs.sources import open_source

PHRASES = [
    *("Seen W today.", "W, W and W", 'Calls it "W"', '"W" he said', "W 5'10\"", "W", "", "W:"),
    *("1,000 W", "2. W; W", "W\tW", ", W"),
]


def export(seed):
    """A valid export, in which each note's words say whose they are."""
    rng = random.Random(seed)
    names = rng.choice(
        [
            ["note_id", "note_text"],
            ["note_id", "person_id", "note_text"],
            ["note_text", "note_id"],
            ["person_id", "note_id", "note_text", "author"],
        ]
    )
    prefix, rows = rng.choice(["", "N", "10"]), []
    for number, letter in enumerate("abcd", 7):
        lines = rng.choices(PHRASES, k=rng.choice([1, 1, 2, 3]))
        text = "\n".join(lines).replace("W", f"secret{letter}")
        rows.append([f"{prefix}{number}", text, f"P{number}", rng.choice(["X", "Roe, J"])])
    content = io.StringIO()
    writer = csv.writer(
        content,
        delimiter=rng.choice(",\t;|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    order = ["note_id", "note_text", "person_id", "author"]
    writer.writerows([names, *([row[order.index(name)] for name in names] for row in rows)])
    return content.getvalue(), {row[0]: row[1] for row in rows}


def check_one_wrong_quote(seed, folder):
    content, notes = export(seed)
    assert dict(texts(read(saved(folder, "n.csv", content)))) == notes
    changed = [content[:at] + content[at + 1 :] for at, c in enumerate(content) if c == '"']
    changed += [
        f'{content[:at]}"{content[at:]}'
        for at in range(len(content) + 1)
        if not re.fullmatch(r"[a-z_]{4}", content[max(at - 2, 0) : at + 2])
    ]
    for damaged in changed:
        items, said = [], []
        try:
            with open_source(saved(folder, "n.csv", damaged), ReadOptions()) as source:
                items.extend(source.items)
        except MedrelError as error:
            said.append(str(error))
        else:
            assert len(items) == len(notes), damaged
        said += [str(item) for item in items if not hasattr(item, "text")]
        assert "secret" not in " ".join(said), damaged
        for note_id, text in texts(items):
            own = notes[note_id.replace('"', "")]
            assert text.replace('"', "").strip() == own.replace('"', "").strip(), damaged


@pytest.mark.parametrize("seed", [*range(5), 162, 198])
def test_one_wrong_quote_moves_no_text_and_shows_none(tmp_path, seed):
    check_one_wrong_quote(seed, tmp_path)


def test_the_notes_before_a_fault_are_given_except_the_last(tmp_path):
    path = saved(tmp_path, "n.csv", "id,text\n1,a\n2,b\n3,Meds:\naspirin\n4,d\n")
    notes, message = refusal(path)
    assert notes == [("1", "a"), ("2", "b")] and "line 5: the row has 1 cell " in message
    with open_source(path, ReadOptions()) as source:
        assert source.count() is None


@pytest.mark.parametrize(
    "line",
    [
        "Lisinopril,10 mg",
        "Plan:,stop",
        "10mg,daily",
        "and so on, stop it",
        "1.,aspirin",
        "5,000 units",
        "03/01/2026,started warfarin",
        "2026-03-01,started warfarin",
        "120/80,on lisinopril",
        "08:00,aspirin",
    ],
)
@pytest.mark.parametrize("key", ["note_id", "mrn"])
def test_a_later_line_of_a_note_is_no_row(tmp_path, key, line):
    path = saved(tmp_path, "n.csv", f"{key},note_text\n1,Meds\n{line}\n")
    assert "line 3" in refusal(path)[1]
    assert len(read(path, dialect="csv")) == 2


@pytest.mark.parametrize(
    "ids",
    [
        ["9", "10", "N-11", "2026/3", "abcdefab", "x_1.txt"],
        ["Note 1", "Note 2", "7"],
        ["first", "second", "3"],
        ["n1", "TEST", "n2", "addendum"],
        ["Ann Roe", "Mary Jo Doe", "Cher"],
        ["a8Xk2PqZ", "QwErTyUi"],
        [str(uuid.UUID(int=n * 3**70)) for n in range(3)],
        ["1", '"the other"'],
        ["1000/1", "999/1", "7"],
    ],
)
def test_ids_of_all_sorts_are_sound(tmp_path, ids):
    path = saved(tmp_path, "n.csv", "id,text\n" + "".join(f"{id},is well\n" for id in ids))
    assert [note.id for note in read(path)] == [id.strip('"') for id in ids]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"Cut\nshort\n2,Height 6"\n',
        'id,text\n1,"Cut\n2,Well\n3,Well\nto 6"\n',
        'id,text\n1,"Cut\n2,"\n3,x\n',
        'id, text\n1, "Cut\n2, Height 6"\n',
        'ward, id, text\na, 1, "Cut\nb, 2, Height 6"\n',
        'id^text\n1^"Cut\n2^Height 6"\n',
        'text,id\n"Cut,1\nHeight 6",2\n',
        'mrn|text|ward\nP1|"Cut|a\nP2|Height 6"|b\n',
    ],
)
def test_a_quoted_cell_that_holds_rows_stops_the_run(tmp_path, content):
    notes, message = refusal(saved(tmp_path, "n.csv", content))
    assert notes == [] and "line 2: a quote" in message and "holds other rows" in message


@pytest.mark.parametrize(
    "text", ["Heparin\n5,000 units", "Meds\n1{0}aspirin\n2{0}warfarin", "Days\n3, 4,5", "a\nb{0}c"]
)
@pytest.mark.parametrize("separator", ",\t")
def test_lists_and_numbers_in_a_note_are_no_rows(tmp_path, separator, text):
    text = text.format(separator)
    path = saved(tmp_path, "n.csv", f'id{separator}text\n4{separator}"{text}"\n')
    assert texts(read(path)) == [("4", text)]


@pytest.mark.parametrize(
    ("dialect", "content", "text"),
    [
        ("spark", 'id,text\n1,"\\"a\\", C:\\\\new\nb\\\\"\n2,C:\\x\n', '"a", C:\\new\nb\\'),
        ("postgres", 'id\ttext\n1\t"a\\r\\nC:\\\\new\\tb\n2\tC:\\\\x\n\\.\n', '"a\r\nC:\\new\tb'),
        ("postgres", "id|text\n1|a\\|b\\101\\\\\n2|C:\\\\x\n", "a|bA\\"),
        ("unquoted", 'id\ttext\n1\t"a" b\n2\tC:\\x\n', '"a" b'),
        (None, 'id\ttext\n1\this "pill", 5\'10"\n2\tC:\\x\n', 'his "pill", 5\'10"'),
    ],
)
def test_dialects(tmp_path, dialect, content, text):
    items = read(saved(tmp_path, "n.csv", content), dialect=dialect)
    assert texts(items) == [("1", text), ("2", "C:\\x")]


@pytest.mark.parametrize(
    "content",
    [
        "Changed database context to 'ehr'.\nnote_id,mrn ,note_text\n-------,----,---------\n"
        "      1,NULL,a b      \n      2,007 ,NULL     \n\n(2 rows affected)\n",
        " note_id | mrn | note_text \n---------+-----+-----------\n"
        "       1 | NULL| a b\n       2 | 007 | \n(2 rows)\n",
        "note_id mrn  note_text\n------- ---- ---------\n1       NULL a b\n\n"
        "note_id mrn  note_text\n------- ---- ---------\n2       007\n\n2 rows selected.\n",
        "note_id\tmrn\tnote_text\n1\t\\N\ta b\n2\t007\t\\N\n",
        '"","note_id","mrn","note_text"\n"1",1,NA,"a b"\n"2",2,"007",""\n',
    ],
    ids=["sqlcmd", "psql", "sqlplus", "mysql", "r"],
)
def test_what_query_tools_print(tmp_path, content):
    items = read(saved(tmp_path, "n.txt", content))
    assert (texts(items), messages(items)) == ([("1", "a b"), ("2", "")], [])
    assert [note.meta["mrn"] for note in items] == [None, "007"]


@pytest.mark.parametrize("line", ["and warfarin 5 mg", "        warfarin", "aspirin"])
def test_a_later_line_in_a_report_stops_the_run(tmp_path, line):
    path = saved(tmp_path, "n.rpt", f"note_id note_text\n------- ---------\n1       Meds\n{line}\n")
    notes, message = refusal(path)
    assert notes == [] and "line 4" in message


def test_a_word_among_ids_goes_by_the_rest_of_its_row(tmp_path):
    assert len(read(saved(tmp_path, "n.csv", "id,mrn,text\n1,12,a\nTEST,13,b\n"))) == 2
    for rows in ("1,12,Meds\naspirin,81 mg,daily", "n1,12,Meds\naspirin, 81, daily"):
        assert "line 3" in refusal(saved(tmp_path, "n.csv", f"id,mrn,text\n{rows}\n"))[1]


@pytest.mark.parametrize("line", ["Also heparin, warfarin", "Then give the heparin,5000 units"])
def test_a_later_line_of_a_note_is_no_date(tmp_path, line):
    start = "note_date,note_text\n2026-03-01,Meds\nnot known,Well\n2026-03-02,Meds\n"
    assert len(read(saved(tmp_path, "n.csv", start))) == 3
    assert "line 5: the value in note_date" in refusal(saved(tmp_path, "n.csv", start + line))[1]


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        *[("12.0", "12"), ("1.2345678901e+10", "12345678901"), ('="007"', "007")],
        *[(same, same) for same in ("12.10", "007.0", "1e3", "1.2.0")],
    ],
)
def test_ids_and_patients_as_pandas_and_spreadsheets_write_them(tmp_path, typed, key):
    (note,) = read(saved(tmp_path, "n.csv", f"note_id,mrn,note_text\n{typed},{typed},Well\n"))
    assert (note.id, note.meta["mrn"]) == (key, key)


def test_a_blank_patient_or_date_is_none_as_in_other_tables(tmp_path):
    (note,) = read(saved(tmp_path, "n.csv", "id,mrn,note_date,note_text\n1,, ,Well\n"))
    assert note.meta == {"mrn": None, "note_date": None}


def test_a_short_note_in_the_id_column_is_not_an_id(tmp_path):
    notes, message = refusal(saved(tmp_path, "n.csv", "note_id,note_text\nHIV positive,1\n"))
    assert notes == [] and "swapped" in message and "HIV" not in message


@pytest.mark.parametrize("separator", "~^\x01")
def test_rarer_separators_do_not_make_an_export_one_note(tmp_path, separator):
    rows = "10001|P1|Takes aspirin daily\n10002|P2|Is well today\n".replace("|", separator)
    path = saved(tmp_path, "n.txt", "ID|MRN|TEXT\n".replace("|", separator) + rows)
    assert texts(read(path)) == [("10001", "Takes aspirin daily"), ("10002", "Is well today")]
    saved(tmp_path, "a.txt", "Is well.")
    assert "looks like a table" in refusal(tmp_path)[1]
    assert "looks like a table" in refusal(saved(tmp_path, "n.txt", rows))[1]


def test_what_mysql_prints(tmp_path):
    rule = "+---------+-----------+\n"
    content = f"{rule}| note_id | note_text |\n{rule}|       1 | Well      |\n{rule}"
    path = saved(tmp_path, "n.txt", f"{content}1 row in set (0.00 sec)\n")
    assert texts(read(path)) == [("1", "Well")]


@pytest.mark.parametrize(
    "content",
    [
        "<table>\n<tr>\n<th>NOTE_ID</th>\n<th>WARD</th>\n<th class='c'>NOTE_TEXT</th></tr><tr>",
        "INSERT INTO notes (`note_id`, `note_text`) VALUES (1, 'Well'), (2, 'Ill');",
        "note_id§note_text\n1§Well\n2§Ill\n",
    ],
)
def test_an_export_in_another_wrapping_is_not_one_note(tmp_path, content):
    assert "looks like a table" in refusal(saved(tmp_path, "n.txt", content))[1]


def test_a_table_that_may_be_a_notes_list_is_not_guessed(tmp_path):
    path = saved(tmp_path, "n.txt", "ID,Allergen,Notes\n1,penicillin,rash\n")
    assert "--text_column" in refusal(path)[1]
    assert texts(read(path, text_column="notes")) == [("1", "rash")]
    path = saved(tmp_path, "n.txt", "id,drug,narrative\n1,penicillin,rash\n")
    assert texts(read(path)) == [("1", "rash")]
