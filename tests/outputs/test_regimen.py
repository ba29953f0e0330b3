"""What is in force after a patient's notes, where one mention's status is not the whole story."""

import io

import pytest
from clinic import athena, convert, note, pick, read_csv, read_ndjson, table
from rich.console import Console

from medrel.outputs.output import Output
from medrel.schema import CLINICAL

pytestmark = pytest.mark.usefixtures("own_folder")

LIPITOR = "{Lipitor|active} {40 mg|str} {daily|freq}"
TYLENOL = "{Tylenol|active} {500 mg|str} {b.i.d.|freq}"
TABLETS = "{Hydrocortisone|active} {10 mg|str} {b.i.d.|freq}."
CREAM = "{Hydrocortisone|active} {1%|str} {cream|form} {daily|freq}."


def monthly(texts):
    """A note a month, from texts with ` // ` between them."""
    return [note(t, f"n{n}", date=f"2026-{n:02}-01") for n, t in enumerate(texts.split(" // "), 1)]


def rows(texts, *columns, flags=()):
    found = table(monthly(texts), "--per", "patient", *flags)
    return {row["ingredient"] or row["drug"]: pick([row], *columns)[0] for row in found}


@pytest.mark.parametrize(
    ("texts", "ingredient", "dose"),
    [
        (f"Start {LIPITOR} and stop {{Caduet|stopped}}.", "atorvastatin", "40.0"),
        (
            f"{TYLENOL}\n{{Percocet|active}} {{q6h|freq}} // Stop {{Percocet|stopped}}.",
            "acetaminophen",
            "1000.0",
        ),
        (f"{TYLENOL}. Stop {{Percocet|stopped}}.", "acetaminophen", "1000.0"),
        ("Start {Zestoretic|active}. Stop {lisinopril|stopped}.", "lisinopril", ""),
        ("Switch to {Toprol XL|active} from {metoprolol|stopped}.", "metoprolol", ""),
        (
            "START taking:\n1. {metoprolol succinate|active}\n"
            "STOP:\n1. {metoprolol tartrate|stopped}",
            "metoprolol",
            "",
        ),
        (f"Start {LIPITOR}. Stop {{Lipitor|stopped}} {{20 mg|str}}.", "atorvastatin", "40.0"),
        (
            f"{TABLETS} {CREAM} // Stop {{hydrocortisone|stopped}} {{cream|form}}.",
            "hydrocortisone",
            "20.0",
        ),
        (f"{TABLETS} // {CREAM}", "hydrocortisone", "20.0"),
        ("{Lasix|active} {PO|route}. Stop {IV|route>2} {Lasix|stopped}.", "furosemide", ""),
        (
            "Held {Lipitor|stopped}. Resumed {Lipitor|active} despite {myalgia|present}.",
            "atorvastatin",
            "",
        ),
        (
            "Held {Lipitor|stopped}.\nHome medications:\n{aspirin|active}\n\n"
            "Now takes {Lipitor|active}.",
            "atorvastatin",
            "",
        ),
        ("Held {Lipitor|stopped}.\nDischarge medications:\n{Lipitor|active}", "atorvastatin", ""),
        (
            f"{LIPITOR} // Hold {{Lipitor|stopped}}. // Resume {{Lipitor|active}}.",
            "atorvastatin",
            "40.0",
        ),
    ],
)
def test_what_goes_on(texts, ingredient, dose):
    assert rows(texts, "status", "daily_dose")[ingredient] == ("active", dose)


@pytest.mark.parametrize(
    ("texts", "ingredient"),
    [
        (f"Start {LIPITOR}. On second thought, stop {{atorvastatin|stopped}}.", "atorvastatin"),
        (f"{LIPITOR}. Stop {{Lipitor|stopped}} {{20 mg|str}}.", "atorvastatin"),
        (f"{LIPITOR} // {{Caduet|active}} // Stop {{Caduet|stopped}}.", "atorvastatin"),
        ("{Zestoretic|active} {daily|freq}. Stop {lisinopril|stopped}.", "lisinopril"),
        ("{Cough|present>1} on {lisinopril|active}. Stop {Zestoretic|stopped}.", "lisinopril"),
        (f"{CREAM} // Stop {{hydrocortisone|stopped}}.", "hydrocortisone"),
        (
            "{Lasix|active} {IV|route} // {Lasix|active} {PO|route} // "
            "Stop {Lasix|stopped} {PO|route}.",
            "furosemide",
        ),
        (
            "Stop {Lipitor|stopped}. Her {myalgia|present>2} is from {Lipitor|active}.",
            "atorvastatin",
        ),
        (
            f"We stopped {{Lipitor|stopped}}.\n\nMedications on Admission:\n1. {LIPITOR}",
            "atorvastatin",
        ),
        (f"PLAN: Stop {{Lipitor|stopped}}.\nHOME MEDS: {LIPITOR}", "atorvastatin"),
        (f"{LIPITOR}. Hold {{statin|stopped}}.", "atorvastatin"),
        ("On a {statin|active}. // Stop {pravastatin|stopped}.", "statin"),
    ],
)
def test_what_has_stopped(texts, ingredient):
    assert rows(texts, "status")[ingredient] == ("stopped",)


def test_the_class_stands_for_the_notes_one_such_drug():
    aches = "{Myalgia|present>1} from the {statin|active}."
    columns = "status", "stopped_for"
    assert rows(f"{aches} Stop {{Lipitor|stopped}}. Start {{Crestor|active}}.", *columns) == {
        "atorvastatin": ("stopped", "Myalgia"),
        "rosuvastatin": ("active", ""),
    }


@pytest.mark.parametrize(
    "text",
    [
        "Stop the {statin|stopped}. {Crestor|active} instead.",
        "Start {Crestor|active}. Stop her {statin|stopped}.",
        "{Crestor|active}. An earlier {statin|stopped} was stopped.",
        "{Aspirin|active}. Stop the {NSAID|stopped}.",
        "{Keflex|active}, {Cipro|active}. Stop the {antibiotic|stopped}.",
    ],
)
def test_a_class_that_may_mean_another_drug_stops_none(text):
    found = table([note(text)], "--per", "patient")
    assert {(bool(row["ingredient"]), row["status"]) for row in found} == {
        (True, "active"),
        (False, "stopped"),
    }


@pytest.mark.parametrize(
    ("between", "later", "expected"),
    [
        ("\n", "at bedtime", ("", "false", "every morning; at bedtime")),
        (" and ", "at bedtime", ("", "false", "every morning; at bedtime")),
        ("\n2. ", "as needed", ("", "false", "every morning; as needed")),
        ("\nPlan: change to ", "at bedtime", ("20.0", "false", "at bedtime")),
    ],
)
def test_two_orders_at_once_are_not_a_change_of_dose(between, later, expected):
    first = "{Lasix|active} {40 mg|str} {every morning|freq}"
    text = f"{first}{between}{{Lasix|active}} {{20 mg|str}} {{{later}|freq}}"
    for texts in (text, f"{text} // {text} // Continue {{Lasix|active}}."):
        assert rows(texts, "daily_dose", "as_needed", "frequency") == {"furosemide": expected}


def test_a_change_too_doubtful_to_show_still_ends_the_last_dose():
    texts = f"{LIPITOR} // Increase {{Lipitor|active}} to {{80 mg|str@0.3}}."
    assert rows(texts, "daily_dose", flags=["--min_probability", "0.5"]) == {"atorvastatin": ("",)}


@pytest.mark.parametrize(
    ("later", "end"), [("Well.", "2026-01-07"), ("Still on {Keflex|active}.", "")]
)
def test_a_course_has_an_end(later, end):
    texts = f"{{Keflex|active}} {{b.i.d.|freq}} for {{7 days|dur}}. // {later}"
    assert rows(texts, "course_end_date") == {"cephalexin": (end,)}


def test_omop_and_fhir_follow_the_same_history():
    text = (
        f"Stop {{Lipitor|stopped}}. {TABLETS} {CREAM} On {{Zestril|active}}. Raise the "
        f"{{ACE inhibitor|active}} from {{10 mg|str}} to {{20 mg|str}}."
        f"\nHome medications:\n{LIPITOR}"
    )
    assert convert([note(text)], "omop", "--to", "omop", *athena()) == 0
    assert pick(read_csv("omop/DRUG_EXPOSURE.csv"), "drug_concept_id", "sig") == [
        ("0", "10 mg b.i.d."),
        ("0", "1% cream daily"),
        ("901", "from 10 mg to 20 mg"),
    ]
    assert convert([note(text)], "fhir", "--to", "fhir") == 0
    periods = [s.get("effectivePeriod") for s in read_ndjson("fhir/MedicationStatement.ndjson")]
    assert periods == [None] * 5 + [{"end": "2026-03-01"}]


@pytest.mark.parametrize(
    ("per", "text", "shown"),
    [
        ("mention", "{Trexall|active} {15 mg|str} {weekly|freq}", "15 mg per 7 days"),
        ("mention", "{Lanoxin|active} {0.125 mg|str} {every other day|freq}", "0.125 mg per 2"),
        ("mention", "{Lasix|active} {20 mg|str} (was {40 mg|str})", "20 mg (was 40 mg)"),
        ("patient", f"{LIPITOR}. Stop {{Lipitor|stopped}}.", "was 40 mg"),
        ("patient", "{Keflex|active} for {7 days|dur}", "until 2026-03-07"),
    ],
)
def test_the_terminal_shows_no_dose_that_is_not_taken(per, text, shown):
    columns = {"person_column": "person_id", "date_column": "note_date"}
    console = Console(file=io.StringIO(), width=120)
    Output("terminal", CLINICAL, per=per, **columns).print([note(text)], console)
    assert shown in console.file.getvalue()
