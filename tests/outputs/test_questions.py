"""The queries of docs/questions.md give the answers printed under them."""

import csv
import re
from pathlib import Path

import duckdb
import pytest
from clinic import convert, note

pytestmark = pytest.mark.usefixtures("own_folder")

PAGE = (Path(__file__).resolve().parents[2] / "docs/questions.md").read_text()
ANNOTATED = [
    "Continue {Zestril|active} {10 mg|str} {twice daily|freq} for {hypertension|why}. "
    "Continue {Lipitor|active} {40 mg|str} {daily|freq}.",
    "She developed {myalgias|present>1} on {Lipitor|active}. Stop {Lipitor|stopped}. "
    "She denies {cough|absent>3} on {lisinopril|active}.",
    "ALLERGIES: {Amoxicillin|allergy} ({hives|present}). "
    "MEDICATIONS: {Simvastatin|active} {20 mg|str} {at bedtime|freq}.",
    "His mother takes {atorvastatin|other}. We may add {ramipril|proposed} later.",
]


@pytest.mark.parametrize("patients", ["patients.parquet", "patients.csv"])
def test_the_answers(patients):
    _, *rows = csv.reader(re.search(r"'END'\n(.*?)\nEND", PAGE, re.DOTALL)[1].splitlines())
    notes = [note(markup, *row[:3]) for markup, row in zip(ANNOTATED, rows, strict=True)]
    assert [each.text for each in notes] == [row[3] for row in rows]
    assert convert(notes, patients, "--per", "patient") == 0
    assert convert(notes, "medications.parquet") == 0

    examples = re.findall(r"```sql\n(.*)\n```\n\n((?:\|.*\n)+)", PAGE)
    assert len(examples) == PAGE.count("```sql") >= 4
    for query, shown in examples:
        header, _, *answer = (line[2:-2].split(" | ") for line in shown.splitlines())
        result = duckdb.sql(query.replace("patients.parquet", patients))
        assert result.columns == header
        assert [list(map(str, row)) for row in result.fetchall()] == answer
