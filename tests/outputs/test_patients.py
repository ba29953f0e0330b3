import tracemalloc
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pytest
from clinic import EVERY_KIND, convert, note, pick, table
from hypothesis import given, settings
from hypothesis import strategies as st

from medrel.outputs.dates import read_date
from medrel.outputs.output import Output
from medrel.outputs.quoting import MAX_SENTENCE
from medrel.schema import CLINICAL

pytestmark = pytest.mark.usefixtures("own_folder")

NEEDING_PATIENTS = [["--to", "csv", "--per", "patient"], ["--to", "omop"], ["--to", "fhir"]]


def patients(*texts, flags=()):
    """One patient's rows, from a note a month. The file has the latest note first."""
    notes = [note(text, f"n{n}", date=f"2026-{n:02}-01") for n, text in enumerate(texts, 1)]
    return table(notes[::-1], "--per", "patient", *flags)


def dated(*dates):
    return [note("{aspirin|active}", f"n{n}", date=day) for n, day in enumerate(dates)]


def test_a_patients_history():
    (row,) = patients(
        "Start {Zestril|active} {10 mg|str} {daily|freq} for {hypertension|why}.",
        "{Lisinopril|active} {10 mg|str} {b.i.d.|freq} for {Hypertension|why}. {Dizzy|possible}.",
        "{lisinopril|active} gave a {cough|present}, no {rash|absent}. Stop {Zestril|stopped}.",
        "Has tried {lisinopril|past} {40 mg|str} {daily|freq}.",
    )
    assert row == {
        **{"person_id": "12", "drug": "Zestril; Lisinopril", "ingredient": "lisinopril"},
        **{"drug_class": "ACE inhibitor", "status": "stopped", "status_date": "2026-03-01"},
        **{"status_sentence": "Stop Zestril.", "allergy": "false", "daily_dose": "20.0"},
        **{"daily_dose_max": "", "daily_dose_unit": "mg", "as_needed": "false"},
        **{"days_between_doses": "", "frequency": "b.i.d.", "dose_date": "2026-02-01"},
        "course_end_date": "",
        **{"reason": "hypertension", "ade": "Dizzy (possible); cough", "stopped_for": "cough"},
        **{"first_date": "2026-01-01", "last_date": "2026-04-01", "note_ids": "n1; n2; n3; n4"},
    }


@pytest.mark.parametrize(
    ("statuses", "status", "allergy"),
    [
        ("active stopped active", "active", "false"),
        ("active not_taken proposed", "not_taken", "false"),
        ("allergy active past", "active", "true"),
        ("active allergy", "active", "true"),
        ("allergy proposed other", "proposed", "true"),
        ("past drug", "past", "false"),
        ("drug", "", "false"),
    ],
)
def test_which_status_counts(statuses, status, allergy):
    mentions = [f"{{aspirin|{each}}}." for each in statuses.split()]
    for rows in (patients(*mentions), patients(" ".join(mentions))):
        assert pick(rows, "status", "allergy") == [(status, allergy)]


def test_only_the_patients_own_drugs_and_events():
    assert pick(table([EVERY_KIND], "--per", "patient"), "ingredient", "ade", "stopped_for") == [
        ("amoxicillin", "hives", ""),
        ("atorvastatin", "myalgia", "myalgia"),
        ("ibuprofen", "", ""),
        ("lisinopril", "dizziness (possible)", ""),
        ("metformin", "", ""),
        ("prednisone", "", ""),
    ]


def test_combinations_classes_and_unknown_names():
    rows = patients(
        "{Augmentin|active} {875 mg|str} {b.i.d.|freq}. {Statin|active}. {Zorvexal|active}.",
        "Stop {zorvexal|stopped}.",
    )
    assert pick(rows, "drug", "status", "daily_dose", "frequency") == [
        *[("Augmentin", "active", "", "b.i.d.")] * 2,
        ("Statin", "active", "", ""),
        ("Zorvexal", "stopped", "", ""),
    ]
    assert pick(rows[2:], "ingredient", "drug_class") == [("", "statin"), ("", "")]
    assert rows[0]["ingredient"] == "amoxicillin" and rows[0]["drug_class"] != rows[1]["drug_class"]


@pytest.mark.parametrize(
    ("later", "dose", "month"),
    [
        ("Continue {Lasix|active}.", "20.0", 1),
        ("Continue {Lasix|active} {20mg|str}.", "20.0", 1),
        ("Continue {Lasix|active} {q.d.|freq}", "20.0", 1),
        ("May need {Lasix|proposed} {80 mg|str} {daily|freq}.", "20.0", 1),
        ("{Lasix|active} {20 mg|str} {daily|freq}.", "20.0", 2),
        ("Increase {Lasix|active} to {40 mg|str}.", "", 2),
        ("Increase {Lasix|active} to {twice a day|freq}.", "", 2),
        ("{Lasix|active} {20 mg|str} {daily as needed|freq}.", "", 2),
    ],
)
def test_a_dose_holds_until_another_is_stated(later, dose, month):
    rows = patients("{Lasix|active} {20 mg|str} {daily|freq}.", later)
    assert pick(rows, "daily_dose", "dose_date") == [(dose, f"2026-0{month}-01")]


def test_patients_are_kept_apart_and_times_order_a_days_notes():
    notes = [
        note("{aspirin|stopped}", "a", "007", "3/1/2026 1:05 PM"),
        note("{aspirin|active}", "b", 7.0, "3/13/2026"),
        note("{aspirin|active}", "c", "007", "3/1/2026 9:30 AM"),
        note("{aspirin|active}", "d", " 7", "2026-01-01"),
    ]
    assert pick(table(notes, "--per", "patient"), "person_id", "status", "note_ids") == [
        ("007", "stopped", "c; a"),
        ("7", "active", "d; b"),
    ]


SPELLINGS = {
    "mdy": ["%m/%d/%Y", "%m-%d-%y", "%m/%d/%Y %I:%M %p", "%a %m/%d/%Y"],
    "dmy": ["%d/%m/%Y", "%d.%m.%Y %H:%M", "%d/%m/%y"],
    None: [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y%m%d%H%M", "%Y-%m-%dT%H:%M:%SZ", "%d-%b-%y"),
        *("%Y-%m-%d %H:%M:%S.0000000", "%d%b%Y:%H:%M:%S", "%B %d, %Y", "%A, %d %B %Y"),
        *("%b %d %Y %I:%M%p", "%Y-%m-%d %H:%M:%S -05:00", "%d %b %Y %H:%M EST"),
    ],
}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)))
def test_dates_as_people_write_them(moment):
    for order, spellings in SPELLINGS.items():
        for spelling in spellings:
            for assumed in [order] if order else ["dmy", "mdy"]:
                assert read_date(moment.strftime(spelling), assumed).date() == moment.date()


@pytest.mark.parametrize(
    "text",
    [
        *("2026", "March 2026", "March 3", "3/4", "46082", "12:30", "Monday", "2026-02-30"),
        *("2026-13-01", "2026/13/01", "31/31/2026", "9999-12-31", "0001-01-01", "1772323200"),
        *("3 March 12:15", "March 3 12:15", "Mar-26", "3 4 12:15"),
    ],
)
def test_what_is_not_a_whole_date_is_never_completed(text):
    assert read_date(text, "dmy") is None and read_date(text, "mdy") is None


@pytest.mark.parametrize(
    ("dates", "flags", "first"),
    [
        (("03/04/2026", "25/12/2026"), [], date(2026, 4, 3)),
        (("03/04/2026", "12/25/2026"), [], date(2026, 3, 4)),
        (("03/04/2026",), ["--date_order", "dmy"], date(2026, 4, 3)),
        (("04/04/2026", "1st May 2026"), [], date(2026, 4, 4)),
    ],
)
def test_the_column_settles_the_order_of_day_and_month(dates, flags, first):
    assert table(dated(*dates), "--per", "patient", *flags)[0]["first_date"] == str(first)


@pytest.mark.parametrize("asked", NEEDING_PATIENTS)
@pytest.mark.parametrize(
    ("notes", "flags", "message"),
    [
        (dated("03/04/1987", "2026-12-25"), [], "ambiguous: each, such as that of note n0"),
        (dated("13/04/1987", "04/13/1987"), [], "note n0 has the day first, and note n1 the month"),
        (dated("13/04/1987"), ["--date_order", "mdy"], "does not have the month first"),
        (dated("2026-01-01", "spring 1987"), [], "note n1: column note_date does not hold"),
        (dated("2026-01-01", None), [], "note n1 has no date"),
        ([note("Well.", person="NULL")], [], "note 1 has no patient in column person_id"),
        ([replace(EVERY_KIND, meta={"note_date": "2026-01-01"})], [], "--person_column"),
        ([replace(EVERY_KIND, meta={"mrn": "1"})], [], "--date_column"),
    ],
)
def test_unclear_patients_and_dates_are_errors(asked, notes, flags, message, capsys):
    assert convert(notes, "out", *asked, *flags) == 2
    error = capsys.readouterr().err
    assert message in error and "1987" not in error
    assert not Path("out").exists()


def test_memory_does_not_grow_with_the_notes():
    def peak(count):
        text = ("{aspirin|active} " + "word " * 40) * 6
        notes = (note(text, str(n), str(n % 50)) for n in range(count))
        tracemalloc.start()
        output.write(notes, "t.csv")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    output = Output(
        "csv", CLINICAL, per="patient", person_column="person_id", date_column="note_date"
    )
    peak(1)
    assert peak(400) < 400 * 6 * MAX_SENTENCE / 2
