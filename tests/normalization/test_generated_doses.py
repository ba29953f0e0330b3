"""Prescriptions written from known doses, and read back through a careless model's links."""

import random
from dataclasses import dataclass

import pytest

from medrel.normalization.doses import prescription

DRUGS = ["metoprolol tartrate", "Lasix", "gabapentin", "Depakote ER", "zorblexin", "vitamin D3"]
UNITS = [
    *[(word, 1, "mg") for word in ("mg", "MG", "milligrams")],
    *[(word, 1, "mcg") for word in ("mcg", "micrograms", "µg")],
    *[("g", 1000, "mg"), ("grams", 1000, "mg"), ("mEq", 1, "mEq"), ("units", 1, "units")],
]
STRENGTHS = {"0.125": 0.125, ".5": 0.5, "2.5": 2.5, "5": 5, "40": 40, "500": 500, "1,000": 1000}
COUNTS = {
    **{"one": (1, 1), "1": (1, 1), "Two (2)": (2, 2), "2": (2, 2), "three": (3, 3)},
    **{"1/2": (0.5, 0.5), "one-half": (0.5, 0.5), "1.5": (1.5, 1.5), "1 1/2": (1.5, 1.5)},
    **{"one and a half": (1.5, 1.5), "1-2": (1, 2), "one to two": (1, 2)},
}
FREQUENCIES = {
    (1, 1): ["daily", "q.d.", "od", "once a day", "every morning", "at bedtime", "q24h", "nocte"],
    (2, 2): ["BID", "b.i.d.", "twice daily", "every 12 hours", "2 (two) times a day", "12 hourly"],
    (3, 3): ["tid", "tds", "three times a day", "q.8 h.", "3x/day", "with each meal"],
    (4, 4): ["QID", "qds", "every six hours", "before meals and at bedtime"],
    (4, 6): ["q4-6h", "every 4 to 6 hours"],
    (2, 3): ["2-3 times daily", "two or three times a day"],
    (0.5, 0.5): ["every other day", "q.o.d.", "q48h"],
    (1 / 7, 1 / 7): ["once weekly", "once a week", "every 7 days", "every Sunday"],
    (3 / 7, 3 / 7): ["three times a week", "MWF"],
}
ROUTES = ["", "", "PO", "p.o.", "by mouth", "orally"]
OPENINGS = ["", "3. ", "- ", "Continue ", "She takes ", "Meds: {aspirin} 81 mg daily, "]
ENDINGS = ["", ".", " for pain", " x 7 days", " #30", ", {Plavix} 75 mg daily", "\n4. Diet"]
SPOILERS = [
    *(", then 5 mg daily", " for a week, then taper", " except Sundays", ", increase to 80 mg"),
    *(
        " alternating with 10 mg",
        " on dialysis days",
        ". Then half a tablet.",
        " per sliding scale",
    ),
    *(" as needed", " p.r.n. pain", " for pain when required", ", 3 weeks on and 1 week off"),
]


@dataclass
class Written:
    text: str
    drug: tuple[int, int]
    drugs: list[tuple[int, int]]
    links: list[tuple[str, tuple[int, int]]]
    dose: tuple[float, float]
    unit: str


def write(chance, ending):
    strength, (unit, factor, daily_unit) = chance.choice(list(STRENGTHS)), chance.choice(UNITS)
    times = chance.choice(list(FREQUENCIES))
    count = chance.choice(["", "", *COUNTS])
    drug, mass = (
        ("drug", chance.choice(DRUGS)),
        ("strength", strength + chance.choice(["", " "]) + unit),
    )
    dosage, form = ("dosage", count), ("form", chance.choice(["tablets", "caps", "Tablet"]))
    layouts = [[drug, mass], [mass, "of", drug], [drug, mass, form]]
    if count:
        layouts = [
            [drug, mass, dosage, form],
            [drug, mass, ",", dosage, form],
            [drug, mass, form, chance.choice(["Take", "Sig:", "- take"]), dosage, form],
            [dosage, form, "of", drug, mass],
            [drug, dosage, form, "of", mass],
        ]
    pieces = [*chance.choice(layouts), ("route", chance.choice(ROUTES))]
    pieces.append(("frequency", chance.choice(FREQUENCIES[times])))
    text, links = chance.choice(OPENINGS).replace("{", "").replace("}", ""), []
    for piece in pieces:
        role, words = piece if isinstance(piece, tuple) else ("", piece)
        if words:
            if role:
                links.append((role, (len(text), len(text) + len(words))))
            text += words + chance.choice([" ", " ", "  "])
    text = text.rstrip() + ending.replace("{", "").replace("}", "")
    own = dict(links)["drug"]
    others = [(at, at + len(n)) for n in ("aspirin", "Plavix") if (at := text.find(n)) >= 0]
    least, most = (
        STRENGTHS[strength] * factor * n * often
        for n, often in zip(COUNTS.get(count, (1, 1)), times, strict=True)
    )
    links = [link for link in links if link[0] != "drug"]
    return Written(text, own, sorted([own, *others]), links, (least, most), daily_unit)


def read(written, chance=None):
    """With `chance`, links are dropped, mislabelled and shifted, as a model's are."""
    parts = {}
    for role, (start, end) in written.links:
        if chance:
            if chance.random() < 0.25:
                continue
            role = chance.choice([role, role, "strength", "dosage"])
            start = min(end - 1, max(0, start + chance.randint(-1, 2)))
            end = max(start + 1, min(len(written.text), end + chance.randint(-2, 1)))
        parts.setdefault(role, []).append((start, end))
    found = prescription(written.text, written.drug, parts, written.drugs)
    if found.daily_dose is None:
        return None
    assert found.daily_dose_unit == written.unit
    return found.daily_dose, found.daily_dose_max or found.daily_dose


def test_known_doses_are_read_back():
    chance = random.Random(0)
    for _ in range(1000):
        written = write(chance, chance.choice(ENDINGS))
        assert read(written) == pytest.approx(written.dose, rel=1e-3), written.text


def test_careless_links_seldom_lose_a_dose_and_never_change_it():
    chance = random.Random(1)
    lost = 0
    for _ in range(1000):
        written = write(chance, chance.choice(ENDINGS))
        dose = read(written, chance)
        lost += dose is None
        assert dose is None or dose == pytest.approx(written.dose, rel=1e-3), written.text
    assert lost < 30


def test_whatever_changes_a_dose_leaves_none_though_it_is_not_linked():
    chance = random.Random(2)
    for _ in range(1000):
        written = write(chance, chance.choice(SPOILERS))
        assert read(written) is read(written, chance) is None, written.text
