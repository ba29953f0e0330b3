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
