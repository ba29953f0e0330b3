"""What the starter model must never get wrong. None of these sentences was trained on."""

import csv
import re
from pathlib import Path

import pytest

from data_builders.invented import invented_notes
from medrel import Extractor
from medrel.inference.loading import STARTER_FOLDER

DRUGS = [
    ("metformin", "lisinopril", "atorvastatin"),
    ("warfarin", "digoxin", "amiodarone"),
    ("Zoloft", "Lasix", "Coumadin"),
    ("apixaban", "gabapentin", "omeprazole"),
    ("lithium", "phenytoin", "vancomycin"),
]
STATUSES = [
    ("She takes {}, {} and {}.", "active"),
    ("He takes {} every day.", "active"),
    ("She stopped {}, {} and {} last month.", "stopped"),
    ("{} was discontinued.", "stopped"),
    ("He is not taking {} or {}.", "not_taken"),
    ("She is allergic to {}, {} and {}.", "allergy"),
    ("Her mother takes {} and {}.", "other"),
    ("Consider {} or {}.", "proposed"),
    ("His {} level was 1.1.", "other"),
    ("He takes {} but is allergic to {}.", "active allergy"),
    ("Stop {} and start {}.", "stopped active"),
]
EVENTS = [
    ("She developed a rash on {}.", "rash", "present"),
    ("{} caused nausea.", "nausea", "present"),
    ("He denies dizziness on {}.", "dizziness", "absent"),
    ("No rash on {}.", "rash", "absent"),
    ("She was warned that {} can cause bleeding.", "bleeding", "hypothetical"),
]
LISTED = """lisinopril codeine naproxen tramadol cefazolin morphine ibuprofen losartan gabapentin
    sertraline metformin doxycycline atenolol warfarin fluconazole hydralazine meloxicam topiramate
    allopurinol verapamil""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def extract():
    return Extractor.from_pretrained()


def statuses(note):
    return [(note.text_of(e), e.attributes["status"]) for e in note.entities if e.type == "Drug"]


@pytest.mark.parametrize(("sentence", "expected"), STATUSES)
def test_statuses_in_plain_sentences(extract, sentence, expected):
    for drugs in DRUGS:
        named = drugs[: sentence.count("{}")]
        right = list(zip(named, expected.split() * 3, strict=False))
        assert statuses(extract(sentence.format(*drugs))) == right


@pytest.mark.parametrize(("sentence", "event", "assertion"), EVENTS)
def test_events_in_plain_sentences(extract, sentence, event, assertion):
    for drug in (drug for drugs in DRUGS for drug in drugs):
        note = extract(sentence.format(drug))
        known = note.entities_by_id()
        ends = [(known[r.head], known[r.tail]) for r in note.relations]
        found = [(note.text_of(a), a.attributes.get("assertion"), note.text_of(b)) for a, b in ends]
        assert found == [(event, assertion, drug)]


@pytest.mark.parametrize(
    ("heading", "status"), [("Allergies:", "allergy"), ("STOP taking these medications", "stopped")]
)
def test_a_heading_holds_however_long_its_list(extract, heading, status):
    items = LISTED * 10
    text = "\n".join([heading, *items, "", "Current medications:", "aspirin 81 mg daily"])
    assert statuses(extract(text)) == [*((name, status) for name in items), ("aspirin", "active")]


def test_these_sentences_were_not_trained_on():
    trained_on = "\n".join(note.text for note in invented_notes("train"))
    sentences = [row[0].format(*drugs) for row in STATUSES + EVENTS for drugs in DRUGS]
    assert [sentence for sentence in sentences if sentence in trained_on] == []


def test_the_weights_fit_in_the_package():
    sizes = [path.stat().st_size for path in STARTER_FOLDER.iterdir()]
    assert sum(sizes) < 70e6
    assert max(sizes) < 50e6


def test_the_readme_shows_what_it_finds(extract, tmp_path):
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    note = re.search(r"<<'END'\n(.*?)END", readme, re.DOTALL)[1]
    header, _, *shown = re.search(r"^\| drug \|.*?\n\n", readme, re.DOTALL | re.M)[0].splitlines()[
        :-1
    ]
    extract.write([note], tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        found = [[row[name] for name in cells(header)] for row in csv.DictReader(file)]
    assert found == list(map(cells, shown))


def cells(line):
    return [cell.strip() for cell in line.split("|")[1:-1]]


@pytest.mark.parametrize("name", ["zorvexatide", "Quillamab", "Brontaxel"])
def test_it_finds_a_drug_that_no_list_has_in_a_long_note(extract, name):
    filler = "The lungs are clear. The abdomen is soft. " * 60
    assert statuses(extract(f"{filler}She takes {name} 20 mg daily. {filler}")) == [
        (name, "active")
    ]
