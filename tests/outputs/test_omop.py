import json
from datetime import date
from pathlib import Path

import duckdb
import pytest
from clinic import EVERY_KIND, athena, convert, note, pick, read_csv

pytestmark = pytest.mark.usefixtures("own_folder")


def varchar(name, size, required=""):
    """DuckDB ignores a varchar's length, so it is checked."""
    return f'"{name}" varchar {required} CHECK (length("{name}") <= {size})'


CDM = f"""
CREATE TABLE note_nlp (
    note_nlp_id integer PRIMARY KEY, note_id integer NOT NULL, section_concept_id integer,
    {varchar("snippet", 250)}, {varchar("offset", 50)},
    {varchar("lexical_variant", 250, "NOT NULL")}, note_nlp_concept_id integer,
    note_nlp_source_concept_id integer, {varchar("nlp_system", 250)}, nlp_date date NOT NULL,
    nlp_datetime timestamp, {varchar("term_exists", 1)}, {varchar("term_temporal", 50)},
    {varchar("term_modifiers", 2000)});
CREATE TABLE drug_exposure (
    drug_exposure_id integer PRIMARY KEY, person_id integer NOT NULL,
    drug_concept_id integer NOT NULL, drug_exposure_start_date date NOT NULL,
    drug_exposure_start_datetime timestamp, drug_exposure_end_date date NOT NULL,
    drug_exposure_end_datetime timestamp, verbatim_end_date date,
    drug_type_concept_id integer NOT NULL, {varchar("stop_reason", 20)}, refills integer,
    quantity double, days_supply integer, sig text, route_concept_id integer,
    {varchar("lot_number", 50)}, provider_id integer, visit_occurrence_id integer,
    visit_detail_id integer, {varchar("drug_source_value", 50)}, drug_source_concept_id integer,
    {varchar("route_source_value", 50)}, {varchar("dose_unit_source_value", 50)});
"""


def load(notes, *flags):
    """Write the tables, load them into a database, and give a function that queries it."""
    assert convert(notes, "omop", "--to", "omop", *flags) == 0
    database = duckdb.connect()
    database.execute(CDM)
    for name in ("NOTE_NLP", "DRUG_EXPOSURE"):
        header = Path(f"omop/{name}.csv").read_text().partition("\n")[0]
        assert header.split(",") == database.table(name).columns
        database.execute(f"COPY {name} FROM 'omop/{name}.csv' (HEADER)")
    return lambda query: database.execute(query).fetchall()


def test_every_mention_is_a_term_and_only_an_active_drug_an_exposure():
    query = load([EVERY_KIND], *athena())
    assert query(
        "SELECT person_id, drug_concept_id, drug_exposure_start_date, drug_exposure_end_date, "
        "drug_type_concept_id, sig, route_concept_id, drug_source_value, route_source_value, "
        "dose_unit_source_value, quantity, days_supply FROM drug_exposure"
    ) == [
        (
            *(12, 901, date(2026, 3, 1), date(2026, 3, 1), 32858, "10 mg p.o. b.i.d.", 4132161),
            *("Zestril", "p.o.", "mg", None, None),
        )
    ]
    terms = query('SELECT lexical_variant, "offset", term_modifiers, term_exists FROM note_nlp')
    assert len(terms) == len(EVERY_KIND.entities)
    for words, start, modifiers, _ in terms:
        assert EVERY_KIND.text[int(start) : json.loads(modifiers)["end"]] == words
    assert {words for words, *_, exists in terms if exists != "Y"} == {
        *("cough", "angioedema", "metformin", "ibuprofen", "amoxicillin"),
        *("warfarin", "5 mg", "bleed"),
    }
    assert query(
        "SELECT lexical_variant, term_temporal FROM note_nlp WHERE term_temporal > ''"
    ) == [
        ("Zestril", "present"),
        ("Lipitor", "past"),
        ("prednisone", "past"),
    ]
    assert not Path("omop/ID_MAP.csv").exists()


def test_links_lead_to_the_drugs_row():
    query = load([note("Well on {aspirin|active}.", "5"), EVERY_KIND])
    modifiers = {
        id: json.loads(text)
        for id, text in query("SELECT note_nlp_id, term_modifiers FROM note_nlp")
    }
    ((myalgia,),) = query("SELECT note_nlp_id FROM note_nlp WHERE lexical_variant = 'myalgia'")
    (link,) = modifiers[myalgia]["links"]
    drug = modifiers[link["note_nlp_id"]]
    assert (drug["status"], drug["ingredients"]) == ("stopped", ["atorvastatin"])


def test_a_note_gives_one_exposure_per_ingredient_that_it_leaves_active():
    text = (
        "{Zestoretic|active}. {Aspirin|active}. {Keflex|active} {250 mg|str}. {Zorvexal|active}. "
        "Plan: stop {ASA|stopped}. {Cephalexin|active} {500 mg|str} for {10 days|dur}; "
        "she has the {Keflex|active}."
    )
    query = load([note(text)], *athena())
    assert query(
        "SELECT drug_source_value, drug_concept_id, day(drug_exposure_end_date) FROM drug_exposure"
    ) == [("Zestoretic", 902, 1), ("Zestoretic", 901, 1), ("Cephalexin", 0, 10), ("Zorvexal", 0, 1)]


def test_time_already_spent_on_a_drug_is_no_course():
    text = (
        "{Insulin|active} for {20 years|dur}. He has been on {Flomax|active} for {6 months|dur}. "
        "Start {Plavix|active} for {4 weeks|dur}."
    )
    days = load([note(text)])(
        "SELECT drug_exposure_end_date - DATE '2026-03-01' FROM drug_exposure"
    )
    assert days == [(0,), (0,), (27,)]


@pytest.mark.parametrize(
    "ids", [["7", "007", "1", "a_1", "99999999999", "٧"], ["2147483647", "1", "x"]]
)
def test_ids_that_are_not_integers_get_numbers_that_map_back(ids):
    query = load([note(f"{{drug{n}|active}}", id, id) for n, id in enumerate(ids)])
    rows = pick(read_csv("omop/ID_MAP.csv"), "field", "id", "source_value")
    source = {(field, int(number)): value for field, number, value in rows}
    for field, table in (("note_id", "note_nlp"), ("person_id", "drug_exposure")):
        numbers = [number for (number,) in query(f"SELECT {field} FROM {table}")]
        assert [source[field, number] for number in numbers] == ids
        assert numbers[0] == 7 or ids[0] != "7"


def test_long_and_odd_values_fit_their_columns():
    words = "word " * 100
    many = "".join(f">{n}" for n in range(1, 10)) * 10
    query = load(
        [note(f'{words}"{{={words}|active}} {words}{"{x|active}" * 8}{{rash|present{many}}}')]
    )
    ((modifiers,),) = query("SELECT term_modifiers FROM note_nlp WHERE lexical_variant = 'rash'")
    assert json.loads(modifiers)["truncated"] and json.loads(modifiers)["assertion"] == "present"
    assert query("SELECT drug_source_value[:6] FROM drug_exposure")[0] == ("'=word",)


def test_a_drug_with_no_status_is_no_exposure_and_is_reported(caplog):
    assert load([note("{aspirin|drug}")])("FROM drug_exposure") == []
    assert "no status" in caplog.text
