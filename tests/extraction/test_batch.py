"""`medrel extract` with rule-based models: outputs, bad notes, and resuming."""

import csv
import datetime
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rule_models

from medrel.cli import main
from medrel.extraction import Extractor
from medrel.extraction.journal import Journal
from medrel.formats import read_documents
from medrel.outputs.output import Output

FORMATS = ("csv", "parquet", "jsonl", "bioc", "brat", "made", "html")
MODELS = {"entity": "tagger", "relation": "linker"}
COMMAND = ["extract", "--entity_model", "tagger", "--relation_model", "linker"]
JOURNAL = Path("out.csv.partial", "journal.sqlite")
NOTES = [(f"{n:03}", f"aspirin {n} mg daily, rash") for n in range(1, 8)]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Extractor, "from_pretrained", rule_models.from_rules)
    monkeypatch.setattr("medrel.extraction.chunks.CHUNK_NOTES", 2)
    for model in ("tagger", "linker"):
        Path(model).mkdir()
        Path(model, "weights").write_text("1")
    save_notes(NOTES)


@pytest.fixture
def tagged(monkeypatch):
    """The ids that reach the tagger. It is interrupted once, at note 006."""
    seen, tag = [], rule_models.WordTagger.tag

    def watched(self, document):
        seen.append(document.id)
        if seen == [id for id, _ in NOTES[:6]]:
            raise KeyboardInterrupt
        return tag(self, document)

    monkeypatch.setattr(rule_models.WordTagger, "tag", watched)
    return seen


def save_notes(notes):
    with Path("notes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("note_id", "note_text"), *notes])


def extract(*flags, source="notes.csv"):
    try:
        return main([*COMMAND, source, *flags])
    except SystemExit as exit:
        return exit.code


def contents(name):
    path = Path(name)
    if path.is_file():
        return path.read_bytes()
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def column(name, file="out.csv"):
    with Path(file).open(newline="", encoding="utf-8-sig") as rows:
        return [row[name] for row in csv.DictReader(rows)]


def in_a_process(*flags, **options):
    command = [sys.executable, rule_models.__file__, *COMMAND, "notes.csv", *flags]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_an_interrupted_run_resumes_to_the_same_output(format, tagged, capsys):
    assert extract("--out", "out", "--to", format) == 130
    assert not Path("out").exists()
    (saved,) = Path().glob("out.partial/**/*")
    assert saved.stat().st_mode & 0o077 == 0 and b"aspirin" not in saved.read_bytes()
    assert extract("--out", "out", "--to", format) == 0
    assert tagged[6:] == ["005", "006", "007"]
    assert "7 notes in (4 from the unfinished run), 7 out, 0 reported" in capsys.readouterr().err
    assert extract("--out", "whole", "--to", format) == 0
    assert contents("out") == contents("whole")
    assert [path.name for path in Path().glob("out*")] == ["out"]
    assert Path("out").stat().st_mode & 0o077 == 0
    if format in ("jsonl", "bioc", "brat", "made"):
        documents = list(read_documents("out"))
        assert [(d.id, d.text, len(d.relations)) for d in documents] == [(*n, 3) for n in NOTES]


@pytest.mark.parametrize("format", FORMATS)
def test_a_disk_that_fills_while_the_output_is_written(format, monkeypatch, capsys):
    write = Output.write

    def until_full(notes):
        yield next(notes)
        yield next(notes)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Output, "write", lambda self, notes, *to: write(self, until_full(notes), *to))
        assert extract("--out", "out", "--to", format) == 2
    assert "No space left on device. The same command resumes" in capsys.readouterr().err
    assert not Path("out").exists()
    assert extract("--out", "out", "--to", format) == extract("--out", "whole", "--to", format) == 0
    assert "(2 from the unfinished run)" in capsys.readouterr().err
    assert contents("out") == contents("whole")


def test_a_real_kill_and_a_real_write_failure(capsys):
    notes = [(str(n), "aspirin " + "x" * 50_000) for n in range(20)]
    save_notes(notes)
    killed = in_a_process("--out", "out.jsonl", env=os.environ | {"KILL_AT_NOTE": "6"})
    assert killed.returncode == -signal.SIGKILL
    full = in_a_process(
        *("--out", "out.jsonl"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert full.returncode == 2 and "The same command resumes" in full.stderr
    assert not Path("out.jsonl").exists()
    assert extract("--out", "out.jsonl") == 0
    assert "(12 from the unfinished run)" in capsys.readouterr().err
    assert [note.id for note in read_documents("out.jsonl")] == [id for id, _ in notes]
    assert [path.name for path in Path().rglob("*partial*")] == []


@pytest.mark.parametrize(
    ("notes", "redone"),
    [
        ([*NOTES[:2], ("003", "warfarin"), *NOTES[3:]], ["003", "005", "006", "007"]),
        (NOTES[:0:-1], ["007", "006", "005"]),
        (NOTES[:3], []),
    ],
)
def test_only_changed_notes_are_redone(tagged, capsys, notes, redone):
    extract("--out", "out.csv")
    save_notes(notes)
    assert extract("--out", "out.csv") == 0
    assert "1 of the unfinished run's results were not used" in capsys.readouterr().err
    assert tagged[6:] == redone
    assert column("drug") == [text.split()[0] for _, text in notes]


def test_a_structural_fault_stops_the_run_which_resumes_once_mended(tagged, capsys):
    tagged.append("no interruption")
    whole = Path("notes.csv").read_text()
    Path("notes.csv").write_text(whole.replace('"aspirin 7 mg daily, rash"', '"aspirin 7 mg'))
    assert extract("--out", "out.csv") == 2
    said = capsys.readouterr().err
    assert "line 8" in said and "aspirin" not in said and not Path("out.csv").exists()
    assert "finished notes are saved in" in said and len(tagged) > 5
    Path("notes.csv").write_text(whole)
    assert extract("--out", "out.csv") == 0
    assert tagged[1:] == column("note_id") == [id for id, _ in NOTES]


def test_editing_a_models_card_loses_nothing(tagged, capsys):
    Path("linker", "README.md").write_text("A model.")
    extract("--out", "out.csv")
    Path("linker", "README.md").write_text("A better model.")
    Path("tagger", "test_results.json").write_text("{}")
    assert extract("--out", "out.csv") == 0
    assert tagged[6:] == ["005", "006", "007"] and "warning" not in capsys.readouterr().err


def test_damage_anywhere_in_the_journal_is_never_believed(tagged, capsys):
    extract("--out", "out.csv")
    sound, rng, statuses = JOURNAL.read_bytes(), random.Random(0), set()
    assert extract("--out", "whole.csv") == 0
    used = [place for place, byte in enumerate(sound) if byte]
    for _ in range(40):
        damaged = bytearray(sound)
        for place in rng.sample(used, 3):
            damaged[place] ^= 1 << rng.randrange(8)
        shutil.rmtree(JOURNAL.parent, ignore_errors=True)
        JOURNAL.parent.mkdir()
        JOURNAL.write_bytes(damaged)
        statuses.add(status := extract("--out", "out.csv"))
        if status == 0:
            assert contents("out.csv") == contents("whole.csv")
        else:
            assert "out.csv.partial is damaged. Delete it" in capsys.readouterr().err
    assert statuses == {0, 2}


def test_a_result_that_was_altered_is_redone(tagged):
    extract("--out", "out.csv")
    with closing(sqlite3.connect(JOURNAL)) as journal, journal:
        journal.execute("UPDATE annotations SET result = '{' WHERE rowid = 2")
    assert extract("--out", "out.csv") == 0
    assert tagged[6:] == ["002", "005", "006", "007"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"1,Levothyroxine 50 \xb5g daily\n", "every note failed"),
        (b"1,TOO DENSE\n2,\n", "every note with text failed"),
        (b"", "no notes"),
    ],
)
def test_a_run_with_nothing_to_show_keeps_the_earlier_table(capsys, rows, message):
    assert extract("--out", "out.csv") == 0
    Path("notes.csv").write_bytes(b"note_id,note_text\n" + rows)
    earlier = contents("out.csv")
    assert extract("--out", "out.csv") == 2
    assert message in capsys.readouterr().err
    assert contents("out.csv") == earlier


@pytest.mark.parametrize("holds", [None, ".DS_Store", "the working directory"])
def test_an_existing_empty_folder_is_filled_under_windows_rules(monkeypatch, tagged, holds):
    def refusing_folders(rename):
        def checked(old, new, **options):
            if Path(new).is_dir():
                raise PermissionError(13, "Access is denied")
            return rename(old, new, **options)

        return checked

    source, out = str(Path("notes.csv").resolve()), Path("out").resolve()
    out.mkdir()
    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, refusing_folders(getattr(os, name)))
    monkeypatch.delattr(Path, "is_mount")
    flags = [f"--{kind}_model={Path(name).resolve()}" for kind, name in MODELS.items()]
    if holds == ".DS_Store":
        (out / holds).touch()
    elif holds:
        monkeypatch.chdir(out)
    runs = [extract("--out", str(out), "--to", "brat", *flags, source=source) for _ in range(2)]
    assert runs == [130, 0] and tagged[6:] == ["005", "006", "007"]
    assert [note.id for note in read_documents(out)] == [id for id, _ in NOTES]
    assert not list(out.parent.rglob("*partial*"))


def test_a_changed_model_starts_again(tagged, capsys):
    extract("--out", "out.csv")
    Path("linker", "weights").write_text("2")
    assert extract("--out", "out.csv") == 0
    assert "the models have changed" in capsys.readouterr().err
    assert tagged[6:] == column("note_id") == [id for id, _ in NOTES]


def test_other_columns_and_options_take_effect_and_lose_no_work(tagged):
    extract("--out", "out.csv")
    assert extract("--out", "out.csv", "--keep_columns", "note_text", "--anchor", "ADE") == 0
    assert tagged[6:] == ["005", "006", "007"]
    assert column("note_text") == [text for _, text in NOTES]
    assert Path("out.csv").read_text("utf-8-sig").startswith("note_id,note_text,ade,")


def test_two_runs_cannot_share_an_output(capsys):
    Path("out.csv.partial").mkdir()
    with closing(Journal(JOURNAL, "out.csv")):
        assert extract("--out", "out.csv") == 2
    assert "another run is writing out.csv" in capsys.readouterr().err


def test_bad_notes_are_reported_also_after_resuming(tagged, capsys):
    save_notes([NOTES[0], ("002", "Roe TOO DENSE"), *NOTES[2:], ("001", "rash"), ("008", "")])
    assert extract("--out", "out.csv") == 130
    capsys.readouterr()
    assert extract("--out", "out.csv") == 1
    said = capsys.readouterr().err
    assert "note 002 has too many" in said and "Roe" not in said
    assert "id of an earlier note" in said
    assert "9 notes in (4 from the unfinished run), 7 out (1 empty), 2 reported" in said
    assert column("note_id") == ["001", "003", "004", "005", "006", "007"]
    assert column("note_id", "out.csv.errors.csv") == ["002", "001"]
    save_notes(NOTES)
    assert extract("--out", "out.csv") == 0
    assert not Path("out.csv.errors.csv").exists()


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("notes.csv", ["--out", "./notes.csv"], "belongs to the input"),
        ("notes.csv", ["--out", "link.csv"], "belongs to the input"),
        ("notes.csv", ["--out", ".", "--to", "brat"], "holds the input"),
        ("notes.csv", ["--out", "linker/weights", "--to", "csv"], "inside the input"),
        ("notes.csv", ["--out", "texts", "--to", "html"], "is not empty"),
        ("notes.csv", ["--out", "texts", "--to", "csv"], "not a regular file"),
        ("notes.csv", ["--out", "out"], "give --to"),
        ("notes.csv", ["--to", "csv"], "need --out"),
        ("notes.csv", ["--out", "out.csv", "--gold", "texts"], "use --to html"),
        (
            "notes.csv",
            ["--out", "o", "--to", "brat", "--keep_columns", "note_text"],
            "no place for",
        ),
        ("texts", ["--out", "texts/a.txt", "--to", "csv"], "inside the input"),
        ("texts", ["--out", "texts/brat", "--to", "brat"], "inside the input"),
        ("notes.csv", ["--out", "out.csv", "--model", "tagger"], "not both"),
        ("notes.csv", ["--out", "out.csv", "--per", "patient"], "--person_column"),
        ("notes.csv", ["--out", "out.csv", "--min_probability", "80"], "from 0 to 1"),
        ("notes.csv", ["--out", "out.csv", "--vocabulary", "absent"], "absent"),
        ("notes.csv", ["--out", "out.csv", "--uncertain", "0"], "at least 1"),
        ("notes.csv", ["--out", "o.csv", "--uncertain", "2", "--per", "patient"], "single notes"),
        ("missing.csv", ["--out", "out.csv"], "does not exist"),
    ],
)
def test_refusals_change_nothing(capsys, source, flags, message):
    Path("link.csv").symlink_to("notes.csv")
    Path("texts").mkdir()
    Path("texts", "a.txt").write_text("aspirin")
    before = contents(".")
    assert extract(*flags, source=source) == 2
    assert message in capsys.readouterr().err
    assert contents(".") == before


def test_a_table_may_go_beside_text_notes(tagged):
    Path("texts").mkdir()
    for id, text in NOTES:
        Path("texts", f"{id}.txt").write_text(text)
    assert [extract("--out", "texts/out.csv", source="texts") for _ in range(3)] == [130, 0, 0]
    assert column("note_id", "texts/out.csv") == [id for id, _ in NOTES]


def test_kept_columns_keep_their_values_and_types():
    kept = {
        "person_id": [-12, None],
        "note_date": [datetime.date(2024, 3, 1), None],
        "seen": pa.array([1_700_000_000_123_456, None], pa.timestamp("us", "Europe/Paris")),
        "id": ["=1+1", "007"],
    }
    table = pa.table({"note_id": ["=a", "b"], "note_text": ["=cmd", "rash"], **kept})
    pq.write_table(table, "notes.parquet")
    flags = ["--keep_columns", "person_id,note_date", "seen", "id"]
    for out in ("out.parquet", "out.csv", "out.jsonl"):
        assert extract("--out", out, *flags, source="notes.parquet") == 0
    assert pq.read_table("out.parquet", columns=list(kept)) == table.select(list(kept))
    first = [column(name)[0] for name in ("note_id", "person_id", "note_date", "id", "drug")]
    assert first == ["'=a", "-12", "2024-03-01", "'=1+1", "'=cmd"]
    record = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert (record["id"], record["person_id"], record["source_id"]) == ("=a", -12, "=1+1")


def test_the_terminal_table_shows_text_as_text(capsys):
    save_notes([("[red]1\x1b[2J", "lisinopril 10 mg, dry\ncough"), ("2", "Well.")])
    assert extract() == 0
    heading, _, names, _, row, _, nothing = capsys.readouterr().out.splitlines()
    assert heading == r"[red]1\x1b[2J"
    assert names.replace("│", "").split() == ["drug", "dosing", "ade"]
    assert [cell.strip() for cell in row.split("│")[1:-1]] == ["lisinopril", "10 mg", "dry cough"]
    assert nothing == "2: nothing found"


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert extract("--out", "out.csv") == 0
    assert "7/7" in capsys.readouterr().err
    assert len(column("drug")) == 7


def test_a_warning_names_the_output_and_not_its_staging_folder(capsys):
    assert extract("--out", "found", "--to", "brat") == 0
    assert "warning: found: probabilities" in capsys.readouterr().err
