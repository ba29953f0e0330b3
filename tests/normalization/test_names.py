"""Ingredients and classes with no vocabulary."""

import random
import re
from collections import Counter

import pytest

from medrel.normalization.names import DrugName, Normalizer
from medrel.normalization.table import built_in, entries, key_of

NORMALIZER = Normalizer()

INGREDIENTS = {
    "lisinopril": ["Zestril", "LISINOPRIL", "Prinivil®", "lisinopril 10 mg tablet", "lisinipril"],
    "metoprolol": ["metoprolol succinate ER", "Toprol-XL", "Lopressor (metoprolol)", "metoprolo"],
    "acetaminophen": [
        "paracetamol",
        "APAP",
        "Tylenol Extra Strength",
        "Tylenol 3 g",
        "Paracétamol",
    ],
    "atorvastatin": ["atorvastatin calcium", "atorvastatine", "atrovastatin"],
    "amoxicillin": ["amoxicilin", "amoxacillin", "amoxycillin"],
    "furosemide": ["frusemide", "IV Lasix"],
    "valproate": ["sodium valproate", "divalproex sodium", "Depakote ER", "valproic acid"],
    "hydrochlorothiazide": ["HCTZ", "hydrochlorothiazid"],
    "methylprednisolone": ["Solu-Medrol", "solumedrol", "Medrol Dosepak"],
    "insulin glargine": ["Lantus insulin", "insulin glargine", "Lantus SoloStar"],
    "potassium chloride": ["KCl", "Klor-Con M20"],
    "ferrous sulfate": ["ferrous sulphate", "ferous sulfate"],
    "vitamin b12": ["B-12", "vit B12", "B12 shot", "cyanocobalamin"],
    "influenza vaccine": ["flu shot", "seasonal influenza vaccination", "Fluzone"],
    "sodium chloride": ["0.9% normal saline"],
    "adalimumab": ["adalimumab-atto"],
    "emtricitabine + tenofovir": ["emtricitabine-tenofovir"],
    "amoxicillin + penicillin": ["penicillin/amoxicillin"],
    "acetaminophen + codeine": ["Tylenol #3", "Tylenol with codeine", "co-codamol 30/500"],
    "acetaminophen + diphenhydramine": ["Tylenol PM"],
    "hydrochlorothiazide + lisinopril": ["Zestoretic", "lisinopril/HCTZ", "lisinopril-HCTZ"],
    "hydrochlorothiazide + valsartan": ["Diovan HCT"],
    "amoxicillin + clavulanate": ["co-amoxiclav", "amoxicillin-potassium clavulanate"],
    "sulfamethoxazole + trimethoprim": ["Bactrim DS", "TMP-SMX"],
    "calcium + vitamin d": ["calcium with vitamin D", "calcium-vitamin D"],
    "fluorouracil + leucovorin + oxaliplatin": ["FOLFOX"],
    "measles vaccine + mumps vaccine + rubella vaccine": [
        "MMR",
        "measles, mumps and rubella vaccine",
    ],
}


def test_ingredients():
    expected = {name: ingredients for ingredients, names in INGREDIENTS.items() for name in names}
    assert {name: " + ".join(NORMALIZER(name).ingredients) for name in expected} == expected


def test_classes_of_drugs():
    assert NORMALIZER("Lipitor") == DrugName(("atorvastatin",), ("statin",))
    assert NORMALIZER("Zestoretic").classes == ("thiazide diuretic", "ACE inhibitor")
    assert NORMALIZER("Zoloft").classes == ("SSRI", "antidepressant")
    assert "hormonal contraceptive" in NORMALIZER("Yaz").classes


@pytest.mark.parametrize(
    ("mention", "drug_class"),
    [
        ("statins", "statin"),
        ("ACE-I", "ACE inhibitor"),
        ("β-blockers", "beta blocker"),
        ("IV antibiotics", "antibiotic"),
        ("antibiotic therapy", "antibiotic"),
        ("pain meds", "analgesic"),
        ("non-steroidal anti-inflammatory drugs", "NSAID"),
        ("steroid shot", "corticosteroid"),
        ("sulfa drugs", "sulfonamide"),
    ],
)
def test_a_class_has_no_ingredient(mention, drug_class):
    name = NORMALIZER(mention)
    assert (name.ingredients, name.classes[0]) == ((), drug_class)


@pytest.mark.parametrize(
    "mention",
    [
        *("hydroxazine", "hydrazine", "prednisolne", "quindine"),  # between two drugs
        *("azlocillin", "nitrazepate", "potassium nitrate", "leucine", "tolcapine B"),  # others
        *("Tylenol Sinus", "Advil Cold & Sinus", "Sudafed X", "magnesium malate"),  # other products
        *("non-aspirin", "lisinopril/zorblexin", "flu medicine", "MS", "dex"),
        *("", " ", "10 mg", "tablet", "/", "aspirin " * 1000),
    ],
    ids=lambda mention: mention[:20],
)
def test_nothing_is_guessed(mention):
    assert NORMALIZER(mention) == DrugName()


def test_a_typing_slip_gives_the_drug_or_nothing():
    chance = random.Random(0)
    table = built_in()
    outcomes = Counter()
    for name in chance.sample([name for name in table.classes if name.isalpha()], 1000):
        at = chance.randrange(1, len(name) - 1)
        head, letter, tail = name[:at], name[at], name[at + 1 :]
        slip = chance.choice(
            [head + tail, head + 2 * letter + tail, head + tail[0] + letter + tail[1:]]
        )
        if slip not in table.names:
            found = NORMALIZER(slip).ingredients
            outcomes["right" if found == (name,) else "wrong" if found else "nothing"] += 1
    assert outcomes["wrong"] == 0
    assert outcomes["right"] > 0.85 * outcomes.total()


def test_every_ingredient_is_its_own_name():
    for ingredient, classes in built_in().classes.items():
        assert NORMALIZER(ingredient) == DrugName((ingredient,), classes)
        assert classes


def test_the_tables_give_each_name_one_meaning():
    keys = Counter()
    for _, ingredient, others in entries("ingredients.txt"):
        keys.update([*others, key_of(ingredient)] if ingredient else others)
    for _, ingredients, others in entries("combinations.txt"):
        keys.update(others)
        assert not ingredients or set(ingredients.split(" + ")) <= built_in().classes.keys()
    assert [
        key for key, count in keys.items() if count > 1 or not re.fullmatch("[a-z0-9]+", key)
    ] == []


def test_a_search_for_statin_finds_no_other_class():
    classes = {name for names in built_in().classes.values() for name in names}
    assert [name for name in classes if "statin" in name] == ["statin"]
