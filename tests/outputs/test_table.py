"""The medication table's clinical columns, and its files."""

import io
import pickle
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clinic import EVERY_KIND, athena, convert, note, pick, table
from rich.console import Console

from medrel.cli import main
from medrel.outputs.output import Output
from medrel.schema import CLINICAL

pytestmark = pytest.mark.usefixtures("own_folder")

DOSE = ("daily_dose", "daily_dose_max", "daily_dose_unit", "as_needed", "days_between_doses")


def test_only_events_that_happened_are_in_ade():
    assert pick(table([EVERY_KIND]), "drug", "status", "ade", "ade_other") == [
        ("Zestril", "active", "dizziness (possible)", "cough (absent); angioedema (hypothetical)"),
        ("Lipitor", "stopped", "myalgia", ""),
        ("prednisone", "past", "", ""),
        ("metformin", "proposed", "", ""),
        ("ibuprofen", "not_taken", "", ""),
        ("amoxicillin", "allergy", "hives", ""),
        ("warfarin", "other", "", "bleed (other_person)"),
    ]


def test_a_denied_event_is_apart_without_a_drug_and_as_the_anchor():
    notes = [note("No {rash|absent>0}. {Aspirin|stopped}: {bleed|present}, no {pain|absent}.")]
    assert pick(table(notes), "ade", "ade_other")[0] == ("", "rash (absent)")
    assert pick(table(notes, "--anchor", "ADE"), "ade", "ade_other", "drug", "status") == [
        ("", "rash (absent)", "", ""),
        ("bleed", "", "Aspirin", "stopped"),
        ("", "pain (absent)", "Aspirin", "stopped"),
    ]


def test_a_model_that_only_finds_mentions_keeps_denied_events_apart():
    output = Output("arrow", replace(CLINICAL, relation_types=()))
    (batch,) = output.arrow_batches([note("No {rash|absent}.")])
    assert pick(batch.to_pylist(), "ade", "ade_other") == [([], ["rash (absent)"])]


def test_names_codes_and_doses():
    text = (
        "{Zestril|active} {10 mg|str} {b.i.d.|freq}\n{Zestoretic|active}\n{statin|proposed}\n"
        "{methotrexate|active} {17.5 mg|str} {weekly|freq}\n{Tylenol|active} {as needed|freq}"
    )
    rows = table([note(text)], *athena())
    assert pick(rows[:3], "ingredient", "rxcui") == [
        ("lisinopril", "11"),
        ("hydrochlorothiazide; lisinopril", "22; 11"),
        ("", ""),
    ]
    assert (rows[0]["drug_class"], rows[2]["drug_class"]) == ("ACE inhibitor", "statin")
    assert pick(rows, *DOSE) == [
        ("20.0", "", "mg", "false", ""),
        *[("", "", "", "", "")] * 2,
        ("2.5", "", "mg", "false", "7.0"),
        ("", "", "", "true", ""),
    ]


def test_cells_hold_clean_text_and_offsets_point_into_the_note():
    document = note(
        "<html><p>Seen.</p><p>On {war\u200bfarin|active} {5&nbsp;<b>mg|str}</b>.</p></html>"
    )
    (row,) = table([document])
    assert (row["drug"], row["strength"], row["ingredient"]) == ("warfarin", "5 mg", "warfarin")
    assert row["sentence"].startswith("On warfarin 5 mg")
    assert row["drug_offsets"] == str(list(document.entities[0].spans[0]))


@pytest.mark.parametrize("doubt", ["@0.3", "~0.3"])
def test_min_probability_leaves_no_dose_rather_than_a_wrong_one(doubt):
    text = "{Lasix|active} {20 mg|str}, {two tablets|qty%s} {daily|freq}. {Iron|active@0.2}."
    notes = [note(text % doubt)]
    assert pick(table(notes), "drug", "daily_dose") == [("Lasix", "40.0"), ("Iron", "")]
    rows = [row for row in table(notes, "--min_probability", "0.5") if row["drug"]]
    assert pick(rows, "drug", "strength", "dosage", "daily_dose") == [("Lasix", "20 mg", "", "")]


def test_a_kept_column_that_clashes_gets_a_prefix():
    (row,) = table([note("{aspirin|active}", Status="signed", sentence="none", ward="4")])
    assert pick([row], "source_Status", "source_sentence", "ward", "status", "sentence") == [
        ("signed", "none", "4", "active", "aspirin")
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_jsonl_then_convert_gives_the_same_table(suffix):
    kept = {"id": pa.int64(), "Status": pa.string(), "seen": pa.date32()}
    meta = {"id": 7, "Status": None, "seen": "2026-03-01"}
    notes = [replace(EVERY_KIND, meta=meta)]
    Output(suffix, CLINICAL, kept=kept).write(notes, f"direct.{suffix}")
    Output("jsonl", CLINICAL, kept=kept).write(notes, "once.jsonl")
    assert main(["convert", "once.jsonl", "--out", "twice.jsonl"]) == 0
    assert main(["convert", "twice.jsonl", "--out", f"derived.{suffix}"]) == 0
    assert Path(f"derived.{suffix}").read_bytes() == Path(f"direct.{suffix}").read_bytes()
    if suffix == "parquet":
        assert pq.read_table("derived.parquet")["seen"][0].as_py() == date(2026, 3, 1)


@pytest.mark.parametrize("per", ["mention", "patient"])
def test_types_are_the_same_in_every_run(per):
    schemas = []
    for notes in ([EVERY_KIND], [note("Well.")], [note("{aspirin|drug}")]):
        assert convert(notes, "t.parquet", "--per", per) == 0
        schemas.append(pq.read_schema("t.parquet"))
    assert schemas[0] == schemas[1] == schemas[2]
    assert pa.null() not in schemas[0].types


@pytest.mark.parametrize("per", ["mention", "patient"])
def test_duckdb_and_pandas_read_both_files_alike(per):
    for name in ("t.csv", "t.parquet"):
        assert convert([EVERY_KIND], name, "--per", per) == 0
    names = ["drug", "status", "ingredient", "drug_class", "daily_dose", "as_needed"]
    names += ["allergy", "status_date", "ade"] if per == "patient" else ["sentence"]
    first, second = (duckdb.sql(f"FROM '{name}'").select(*names) for name in ("t.csv", "t.parquet"))
    assert (first.types, first.fetchall()) == (second.types, second.fetchall())
    names = [name for name in names if name != "status_date"]
    frames = (pd.read_csv("t.csv"), pd.read_parquet("t.parquet"))
    pd.testing.assert_frame_equal(*(frame[names].convert_dtypes() for frame in frames))


def test_excel_is_told_that_csv_is_utf8_and_sees_no_formula():
    (row,) = table([note("{=cmd|active} {50 µg|str}")])
    assert Path("table.csv").read_bytes().startswith(b"\xef\xbb\xbfnote_id,")
    assert pick([row], "drug", "strength", "sentence") == [("'=cmd", "50 µg", "'=cmd 50 µg")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "jsonl", "--per", "patient"], "no place for --per patient; use --to csv or"),
        (["--to", "omop", "--anchor", "ADE"], "no place for --anchor"),
        (["--per", "patient", "--anchor", "ADE"], "no place for --anchor"),
        (["--anchor", "Pill"], "the anchor must be one of"),
        (["--min_probability", "50"], "from 0 to 1"),
        (["--min_probability", "nan"], "from 0 to 1"),
        (["--vocabulary", "nowhere"], "nowhere"),
    ],
)
def test_options_that_do_not_fit(flags, message, capsys):
    assert convert([EVERY_KIND], "out.csv", *flags) == 2
    assert message in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_an_output_can_be_sent_to_another_process():
    output = Output("arrow", CLINICAL)
    rows = output.finding_rows(EVERY_KIND)
    assert pickle.loads(pickle.dumps(output)).finding_rows(EVERY_KIND) == rows
    assert len(rows[0]) == len(output.finding_schema())


def test_csv_needs_no_heavy_library():
    code = (
        "import sys, medrel.outputs.output as w, medrel.schema as s\n"
        "heavy = lambda: {'numpy', 'pyarrow', 'pandas', 'torch', 'jinja2'} & set(sys.modules)\n"
        "print(heavy()); w.Output('csv', s.CLINICAL).write([], 't.csv'); print(heavy())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["set()", "{'numpy'}"]


@pytest.mark.parametrize("per", ["mention", "patient"])
@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_the_terminal_shows_status_and_breaks_no_word(per, width):
    columns = {"person_column": "person_id", "date_column": "note_date"}
    console = Console(file=io.StringIO(), width=width)
    Output("terminal", CLINICAL, per=per, **columns).print([EVERY_KIND], console)
    shown = console.file.getvalue()
    assert max(map(len, shown.splitlines())) <= width
    wanted = {"status", "stopped", "not_taken", "allergy", "hypertension", "(possible)", "20"}
    assert wanted <= set(shown.split())
    assert ("(hypothetical)" in shown.split()) == (per == "mention")
