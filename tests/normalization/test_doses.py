"""Daily doses, from prescriptions whose answers are known."""

import json
import random
import re
from pathlib import Path

import pytest

from medrel.normalization.doses import Prescription, Quantity, Schedule, prescription
from medrel.normalization.names import Normalizer

HERE = Path(__file__).parent
PART = re.compile(r"[\d.,]*\d ?(?:mc?g|g|units)\b|\b(?:daily|day|[bt]\.?i\.?d|bedtime)\b", re.I)


def unmarked(marked):
    """The text without its braces, and the spans that they held."""
    spans = [
        (match.start() - 2 * n, match.end() - 2 * n - 2)
        for n, match in enumerate(re.finditer(r"\{.*?\}", marked))
    ]
    return re.sub("[{}]", "", marked), spans


def read(marked, which=0):
    """Read a drug's prescription, with the first amount and timing after it as its links."""
    text, drugs = unmarked(marked)
    links = [match.span() for match in PART.finditer(text)]
    end = drugs[which + 1][0] if which + 1 < len(drugs) else len(text)
    own = [span for span in links if drugs[which][1] <= span[0] < end]
    own = own or [span for span in links if not which and span[0] < end]
    return prescription(text, drugs[which], {"strength": own[:1]}, drugs)


def summary(found):
    if found.daily_dose is None:
        return "prn" if found.as_needed else "-"
    doses = [dose for dose in (found.daily_dose, found.daily_dose_max) if dose]
    return "-".join(f"{dose:.10g}" for dose in doses) + f" {found.daily_dose_unit}"


def cases():
    for line in (HERE / "prescriptions.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            expected, _, marked = line.partition(" | ")
            yield expected, marked.replace(r"\n", "\n")


def test_written_cases():
    results = [(marked, expected, summary(read(marked))) for expected, marked in cases()]
    assert len(results) > 250
    assert [result for result in results if result[1] != result[2]] == []


def test_no_choice_of_links_gives_a_wrong_dose():
    """A model may link any stretch of the text, or none, under any role."""
    chance = random.Random(0)
    wrong = []
    for expected, marked in cases():
        text, drugs = unmarked(marked)
        for _ in range(12):
            parts = {}
            for role in chance.sample(["strength", "dosage", "frequency"], chance.randrange(4)):
                start = chance.randrange(len(text))
                parts[role] = [(start, min(len(text), start + chance.randint(1, 12)))]
            found = summary(prescription(text, drugs[0], parts, drugs))
            if found not in (expected, "-", "prn"):
                wrong.append((marked, parts, found))
    assert not wrong, "\n".join(map(str, wrong))


def test_the_sixty_reference_prescriptions():
    names = Normalizer()
    for line in (HERE / "doses.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        words = re.finditer(r"(?=\b((?:Milk of |MS |Folic |Insulin )?[\w-]+))", case["text"])
        drug = next(word.span(1) for word in words if names(word[1]).ingredients)
        found = prescription(case["text"], drug, {"frequency": [(drug[1], len(case["text"]))]})
        assert (found.daily_dose, found.daily_dose_max, found.daily_dose_unit, found.as_needed) == (
            case["daily_dose"],
            case["daily_dose_max"],
            case["unit"],
            case["as_needed"],
        ), case["text"]


def test_a_model_may_call_any_word_a_drug():
    assert summary(read("{gabapentin} 300 mg at night, {titrate} to effect")) == "-"
    assert summary(read("{amoxicillin} 250mg/5ml one {teaspoon} t.i.d.")) == "750 mg"


def test_a_span_that_swallows_the_strength_or_stops_short():
    assert summary(read("{Lasix 40 mg} two tablets daily")) == "80 mg"
    assert summary(read("{Las}ix 40 mg daily")) == "40 mg"
    assert summary(read("{penicillin} G 4 million units q4h")) == "24000000 units"


def test_a_diluent_or_a_device_has_no_dose():
    assert summary(read("{Rocephin} 2 g in {sodium chloride} 0.9% 100 mL daily", 1)) == "-"
    assert summary(read("{Enbrel} {SureClick} 50 mg daily", 1)) == "-"


def test_a_link_to_the_line_above_is_not_read():
    text, drugs = unmarked("{Lovenox}, 40 mg, Q24H\n{Mucinex}, 600 mg, Oral, Q12H")
    parts = {"frequency": [(16, 20)], "strength": [(30, 36)]}
    assert summary(prescription(text, drugs[1], parts, drugs)) == "1200 mg"


def test_a_later_drug_takes_nothing_from_an_earlier_one():
    assert summary(read("{Lasix} 40 mg 2 tablets daily {aspirin} 81 mg", 1)) == "-"
    assert summary(read("{Lasix} 40 mg 2 tablets twice daily, {aspirin} 81 mg daily", 1)) == "81 mg"
    assert summary(read("{calcium} with {vitamin D} 600 mg twice daily", 1)) == "-"
    assert summary(read("{prednisone} 40 mg daily, then {prednisone} 20 mg daily", 1)) == "-"


def test_of_two_names_the_first_has_the_dose_unless_it_is_a_class():
    for marked, dose in [("{Lasix} ({furosemide})", None), ("a {statin} ({Zocor})", 40)]:
        text, drugs = unmarked(marked + " 40 mg daily")
        assert prescription(text, drugs[1], {}, drugs).daily_dose == dose


def test_links_reach_past_words_that_are_not_a_prescription():
    text = "Lipitor was begun last spring, and she takes 10 mg for cholesterol at bedtime."
    parts = {"strength": [(45, 50)], "frequency": [(67, 77)]}
    assert prescription(text, (0, 7), parts).daily_dose == 10
    assert prescription(text, (0, 7), {}) == Prescription()


def test_an_earlier_schedule_counts_or_leaves_no_dose():
    text = "Every other day she takes Lasix 40 mg in the morning."
    parts = {"strength": [(32, 37)], "frequency": [(38, 52)]}
    assert prescription(text, (26, 31), parts).daily_dose is None
    assert prescription(text, (26, 31), {**parts, "frequency": [(0, 15)]}).daily_dose == 20


@pytest.mark.parametrize(
    ("marked", "fields"),
    [
        (
            "{Keflex} 250 mg 2 caps p.o. q.i.d. for 7-10 days",
            {
                "amount": Quantity(500, None, "mg"),
                "schedule": Schedule(4, 1, "d"),
                "duration": Quantity(7, 10, "d"),
                "days_between_doses": None,
            },
        ),
        (
            "{Percocet} 5/325 1-2 tablets q4-6h prn",
            {"amount": Quantity(1, 2, "tablet"), "schedule": Schedule(1, 4, "h", period_max=6)},
        ),
        (
            "{azithromycin} 250 mg at bedtime Mon/Wed/Fri",
            {
                "schedule": Schedule(3, 1, "wk", when=("HS",), days_of_week=("mon", "wed", "fri")),
                "days_between_doses": 2.3333,
            },
        ),
        ("{alendronate} 1 tablet weekly", {"days_between_doses": 7, "daily_dose": None}),
        ("{amoxicillin} 500mg tds 5/7", {"duration": Quantity(5, None, "d")}),
        ("{diltiazem} 5-15 mg/hr", {"rate": Quantity(5, 15, "mg/h"), "amount": None}),
        ("{oxygen} 2 L/min", {"rate": Quantity(2, None, "L/min")}),
        ("{daptomycin} 6 mg/kg q24h", {"amount": None, "schedule": Schedule(1, 24, "h")}),
        ("{Lasix} 40 mg qAM and 20 mg qPM", {"amount": None, "daily_dose": 60}),
        (
            "{prednisone} 40 mg daily x 3 days, then 20 mg daily x 3 days",
            {"amount": None, "schedule": None, "duration": None},
        ),
    ],
)
def test_the_parts_that_fhir_and_omop_use(marked, fields):
    found = read(marked)
    assert {name: getattr(found, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("words", "route"),
    [
        ("by mouth", "oral"),
        ("I.V.", "intravenous"),
        ("under the skin", "subcutaneous"),
        ("sub-Q", "subcutaneous"),
        ("s/c", "subcutaneous"),
        ("under the tongue", "sublingual"),
        ("PO/IV", None),
        ("oral solution via G-tube", None),
    ],
)
def test_routes(words, route):
    found = read("{Drug} 5 mg " + words + " daily")
    assert (found.route and found.route.name, found.daily_dose) == (route, 5)


def test_ucum_codes():
    units = ["mcg", "mg/h", "units", "wk", "tablet"]
    assert [Quantity(1, None, unit).ucum for unit in units] == ["ug", "mg/h", "[U]", "wk", None]


def test_any_words_in_any_order_are_read_without_an_error():
    chance = random.Random(1)
    pieces = [piece for _, marked in cases() for piece in re.sub("[{}]", "", marked).split(" ")]
    pieces += ["0", "0.0", "9" * 400, "1,5", "٣", "²", "İ", "\0", "\n\n", "x", "/", "(", ")"]
    for _ in range(3000):
        text = "Lasix " + " ".join(chance.choices(pieces, k=chance.randint(1, 9)))
        found = prescription(text, (0, 5), {"dosage": [(6, chance.randint(6, len(text)))]})
        assert found.daily_dose is None or 0 < found.daily_dose < float("inf"), text
