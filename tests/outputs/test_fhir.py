import shutil
from importlib import import_module

import pytest
from clinic import EVERY_KIND, athena, convert, note, read_ndjson

from medrel import Document, Entity, Relation
from medrel.schema import CLINICAL, MADE

pytestmark = pytest.mark.usefixtures("own_folder")

KINDS = ("MedicationStatement", "AdverseEvent", "AllergyIntolerance")
UCUM = "http://unitsofmeasure.org"


def resources(notes, *flags, schema=CLINICAL):
    """The statements, events and allergies, validated."""
    shutil.rmtree("fhir", ignore_errors=True)
    assert convert(notes, "fhir", "--to", "fhir", *flags, schema=schema) == 0
    found = [read_ndjson(f"fhir/{kind}.ndjson") for kind in KINDS]
    for kind, records in zip(KINDS, found, strict=True):
        model = getattr(import_module(f"fhir.resources.R4B.{kind.lower()}"), kind)
        for record in records:
            model.model_validate(record)
            assert_nothing_empty(record)
        assert len({record["id"] for record in records}) == len(records)
    return found


def assert_nothing_empty(value):
    assert value not in (None, "", [], {})
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            assert_nothing_empty(part)


def quoted(element, text):
    """The words at an element's offsets."""
    places = (
        {e["url"]: e.get("valueInteger") for e in x["extension"]} for x in element["extension"]
    )
    return [text[place["offset"] :][: place["length"]] for place in places]


def test_each_status_and_assertion():
    statements, events, (allergy,) = resources([EVERY_KIND], *athena())
    assert [(*quoted(s, EVERY_KIND.text), s["status"]) for s in statements] == [
        ("Zestril", "active"),
        ("Lipitor", "stopped"),
        ("prednisone", "completed"),
        ("metformin", "intended"),
        ("ibuprofen", "not-taken"),
    ]
    zestril, lipitor, *_ = statements
    assert zestril["medicationCodeableConcept"]["coding"] == [
        {
            "system": "http://www.nlm.nih.gov/research/umls/rxnorm",
            "code": "11",
            "display": "lisinopril",
        }
    ]
    assert (zestril["subject"]["reference"], zestril["dateAsserted"]) == (
        "Patient/12",
        "2026-03-01",
    )
    assert quoted(zestril["dosage"][0], EVERY_KIND.text) == ["10 mg", "p.o.", "b.i.d."]
    assert zestril["reasonCode"][0]["text"] == "hypertension"
    assert lipitor["statusReason"][0]["text"] == "myalgia"

    assert [quoted(e, EVERY_KIND.text) for e in events] == [["dizziness"], ["myalgia"], ["hives"]]
    (dizziness,), (myalgia,), (hives,) = (event["suspectEntity"] for event in events)
    assert dizziness["causality"] == [{"assessment": {"text": "possible"}}]
    assert myalgia["instance"]["reference"] == f"MedicationStatement/{lipitor['id']}"
    assert hives["instance"]["reference"] == f"#{events[2]['contained'][0]['id']}"
    assert {event["actuality"] for event in events} == {"actual"}

    assert allergy["code"]["text"] == "amoxicillin"
    assert allergy["clinicalStatus"]["coding"][0]["code"] == "active"
    assert allergy["reaction"][0]["manifestation"][0]["text"] == "hives"


def test_an_event_has_all_its_suspects_or_none():
    text = "{Aspirin|active}, {Plavix|drug}: {bleed|present>1>2}. {Rash|present>0}. {Itch|absent>0}"
    statements, (bleed, rash), _ = resources([note(text)])
    assert [suspect["instance"]["display"] for suspect in bleed["suspectEntity"]] == [
        "Aspirin",
        "Plavix",
    ]
    assert "suspectEntity" not in rash
    assert statements[1]["status"] == "unknown"


def test_nothing_comes_of_someone_elses_drug_or_a_denied_reaction():
    text = "Her son's {Ritalin|other} caused {tics|present}. {Sulfa|allergy}, no {rash|absent}."
    statements, events, (allergy,) = resources([note(text)])
    assert statements == events == [] and "reaction" not in allergy


def quantity(value, unit):
    return {"value": value, "unit": unit, "system": UCUM, "code": unit}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "{500 mg|str} {p.o.|route} {b.i.d.|freq} for {7 days|dur}",
            {
                "text": "500 mg p.o. b.i.d. for 7 days",
                "doseAndRate": [{"doseQuantity": quantity(500, "mg")}],
                "timing": {
                    "repeat": {"frequency": 2, "period": 1, "periodUnit": "d"}
                    | {"boundsDuration": quantity(7, "d")}
                },
                "route": {
                    "coding": [{"system": "http://snomed.info/sct", "code": "26643006"}],
                    "text": "p.o.",
                },
                "asNeededBoolean": False,
            },
        ),
        (
            "{5-10 mg|str} {q4-6h prn|freq}",
            {
                "doseAndRate": [
                    {"doseRange": {"low": quantity(5, "mg"), "high": quantity(10, "mg")}}
                ],
                "timing": {
                    "repeat": {"frequency": 1, "period": 4, "periodMax": 6, "periodUnit": "h"}
                },
                "asNeededBoolean": True,
            },
        ),
        ("{8 mg/h|qty}", {"doseAndRate": [{"rateQuantity": quantity(8, "mg/h")}]}),
    ],
)
def test_dosage(text, wanted):
    (statement,), _, _ = resources([note(f"{{morphine|active}} {text}")])
    (dosage,) = statement["dosage"]
    assert {name: dosage.get(name) for name in wanted} == wanted


def test_any_id_gives_a_valid_reference_and_every_run_the_same_ids():
    ids = ["7_1", "7-1", "a/b c", "x" * 80]
    notes = [note("{aspirin|active}", id, id, "2026-03-01T08:00:00+01:00") for id in ids]
    statements, _, _ = resources(notes)
    subjects = [statement["subject"] for statement in statements]
    assert [subject["identifier"]["value"] for subject in subjects] == ids
    patient = import_module("fhir.resources.R4B.patient").Patient
    assert len({patient(id=s["reference"].removeprefix("Patient/")).id for s in subjects}) == 4
    assert resources(notes[::-1])[0] == statements[::-1]


def test_an_events_severity():
    mentions = (("Drug", 0, 7), ("Severity", 9, 15), ("ADE", 16, 20), ("SSLIF", 22, 26))
    entities = tuple(Entity(kind, kind, ((start, end),)) for kind, start, end in mentions)
    links = (Relation("adverse", "ADE", "Drug"), Relation("severity_type", "Severity", "ADE"))
    document = Document("1", "Aspirin: severe rash. Gout.", entities, links, EVERY_KIND.meta)
    _, (event,), _ = resources([document], schema=MADE)
    assert event["severity"]["coding"][0]["code"] == "severe"
