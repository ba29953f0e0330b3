"""How much is taken at a time, from a prescription's strengths, counts and volumes."""

import math
import re
from typing import NamedTuple

from medrel.normalization.doses.lexicon import FILLER
from medrel.normalization.doses.phrases import AMOUNTS, Phrase
from medrel.normalization.doses.records import Quantity

_UNITS = {
    **{"mg": (1, "mg"), "g": (1000, "mg"), "mcg": (1, "mcg"), "units": (1, "units")},
    **{"meq": (1, "mEq"), "mmol": (1, "mmol"), "ml": (1, "mL"), "l": (1, "L")},
    **{"tsp": (5, "mL"), "tbsp": (15, "mL"), "oz": (30, "mL")},
}
MEASURES = {unit for _, unit in _UNITS.values()} - {"L"}  # Oxygen's `2 L` is a flow.
_UNCOUNTED = {"patch ", "cream ", "inhaler ", "liquid "}
_BEFORE_A_FORM = {FILLER, "route", "aside", "a", "of", "-"}
LARGEST_COUNT = 12
_WIDEST_RANGE = 10


class Amount(NamedTuple):
    """A phrase that gives an amount, with what stands around it."""

    phrase: Phrase
    quantity: Quantity
    form: str
    """The form that follows it, as in `20 mg tablet`."""
    bracketed: bool
    is_total: bool


class Unclear(Exception):
    """The amounts can be read in more than one way."""


def read_amount(phrases: list[Phrase], strength: list[Phrase] | None = None) -> Quantity | None:
    """One dose, if every amount in `phrases` is accounted for.

    `strength` holds the earlier phrases that describe the product, for a dose that is only a count
    or a volume.
    """
    if any(p.kind == "dilution" and "ml" in p.text and p.numbers == [5] for p in phrases):
        return None  # `250 mg in 5 mL` is a syrup's strength.
    kinds = " ".join(p.kind for p in phrases if p.kind in ("mass", "and", "or", "with"))
    if re.search("mass (?:and|or|with) mass", kinds):
        return None
    try:
        amounts = _amounts(phrases)
        if strength and all(amount.phrase.kind in ("count", "volume") for amount in amounts):
            amounts = [*_product(_amounts(strength), amounts), *amounts]
        dose = _dose(amounts, {p.text for p in [*phrases, *(strength or ())] if p.kind == "form"})
    except Unclear:
        return None
    if any(phrase.kind == "both_sides" for phrase in phrases):
        counted = any(amount.phrase.kind == "count" for amount in amounts)
        return scaled(dose, 2, 2) if counted else None
    return dose


def read_rate(phrases: list[Phrase]) -> Quantity | None:
    """The rate of an infusion or a flow. A patch's `mcg/h` is one too."""
    rates = [phrase for phrase in phrases if phrase.kind == "rate"]
    if len(rates) != 1:
        return None
    names = rates[0].text.split()
    try:
        amount = _quantity(rates[0])
    except Unclear:
        return None
    per = "min" if names[-1] == "min" else "h"
    return Quantity(amount.value, amount.maximum, f"{amount.unit}/{per}")


def scaled(quantity: Quantity, low: float, high: float) -> Quantity:
    """A quantity times a range."""
    least, most = quantity.value * low, (quantity.maximum or quantity.value) * high
    least, most = float(f"{least:.10g}"), float(f"{most:.10g}")
    return Quantity(least, most if most > least else None, quantity.unit)


def is_same(one: Quantity, other: Quantity) -> bool:
    if {one.unit, other.unit} == {"mg", "mcg"}:
        factor = 1000 if other.unit == "mg" else 0.001
        other = scaled(Quantity(other.value, other.maximum, one.unit), factor, factor)
    return (
        one.unit == other.unit
        and math.isclose(one.value, other.value)
        and math.isclose(one.maximum or 0, other.maximum or 0)
    )


def _amounts(phrases: list[Phrase]) -> list[Amount]:
    amounts, depth = [], 0
    for place, phrase in enumerate(phrases):
        depth = max(0, depth + (phrase.kind == "(") - (phrase.kind == ")"))
        if phrase.kind in AMOUNTS:
            after = [p for p in phrases[place + 1 : place + 5] if p.kind not in _BEFORE_A_FORM]
            form = after[0].text.strip() if after and after[0].kind == "form" else ""
            near = {p.kind for p in phrases[max(0, place - 2) : place + 2]}
            amounts.append(Amount(phrase, _quantity(phrase), form, depth > 0, "total" in near))
    return amounts


def _quantity(phrase: Phrase) -> Quantity:
    numbers = phrase.numbers
    if phrase.kind in ("ratio", "percent"):
        return Quantity(1, None, "")
    units = [_UNITS[word.name] for word in phrase.words if word.name in _UNITS] or [(1, "")]
    if phrase.kind == "opaque" or not all(number > 0 for number in numbers):
        raise Unclear
    (factor, unit), (last_factor, last_unit) = units[0], units[-1]
    if phrase.kind == "concentration":
        volume = last_factor * (numbers[1] if len(numbers) > 1 else 1)
        return Quantity(numbers[0] * factor / volume, None, unit)
    low, high = numbers[0] * factor, numbers[-1] * last_factor
    if unit != last_unit or (len(numbers) > 1 and not low < high <= low * _WIDEST_RANGE):
        raise Unclear
    return scaled(Quantity(1, None, unit), low, high)


def _product(earlier: list[Amount], amounts: list[Amount]) -> list[Amount]:
    """The strength that a later count or volume refers to: `500 mg, two in the morning, one...`."""
    if not any(a.phrase.kind in ("mass", "strength", "concentration") for a in earlier):
        return []
    first = earlier[0] if earlier[0].phrase.kind != "count" else earlier[1]
    # In `500 mg in the morning and 250 at night`, 500 mg is a dose and 250 is no count.
    if len(earlier) == 1 and not all(amount.form for amount in amounts):
        raise Unclear
    return [first]


def _dose(amounts: list[Amount], forms: set[str]) -> Quantity:
    by_kind: dict[str, list[Amount]] = {kind: [] for kind in AMOUNTS}
    for amount in amounts:
        by_kind[amount.phrase.kind].append(amount)
    masses, volumes = by_kind["mass"] + by_kind["strength"], by_kind["volume"]
    counts, concentrations = by_kind["count"], by_kind["concentration"]
    count = _count(counts, amounts) if counts else None
    in_units = bool(masses) and all(mass.quantity.unit == "units" for mass in masses)
    if not amounts or by_kind["rate"] or len(concentrations) > 1:
        raise Unclear
    # The number on a patch is a rate, and grams of a cream are not grams of its drug.
    if by_kind["ratio"] or forms & {"patch ", "cream "} or (by_kind["percent"] and masses):
        if in_units and len(masses) == 1 and not count:  # insulin 70/30
            return masses[0].quantity
        masses, concentrations, volumes = [], [], []
    if volumes:
        if count:
            raise Unclear
        return _of_liquid(_agreed([volume.quantity for volume in volumes]), amounts, masses)
    if not masses:
        if not (count and count.unit):
            raise Unclear
        return count
    if concentrations:
        if count:
            raise Unclear
        return _agreed([mass.quantity for mass in masses])
    if count:
        return _counted(count, amounts, masses)
    return _uncounted(masses, forms)


def _count(counts: list[Amount], amounts: list[Amount]) -> Quantity:
    count, form = _agreed([one.quantity for one in counts]), counts[0].form
    if (count.maximum or count.value) > LARGEST_COUNT or (count.value * 4) % 1:
        raise Unclear
    following = amounts[amounts.index(counts[0]) + 1 :]
    if following and not form and not following[0].bracketed:
        # A bare digit before a strength may end the drug's name, or begin `2 500 mg`.
        word = counts[0].phrase.words[0]
        plain = word.spelled_out or word.value < 1 or counts[0].phrase.text.endswith("x ")
        if not (plain or (following[0].form and word.value <= 4)):
            raise Unclear
    return Quantity(
        count.value, count.maximum, "" if f"{form} " in _UNCOUNTED - {"patch "} else form
    )


def _counted(count: Quantity, amounts: list[Amount], masses: list[Amount]) -> Quantity:
    low, high = count.value, count.maximum or count.value
    if len(masses) == 2:
        for each, total in (masses, masses[::-1]):
            if is_same(scaled(each.quantity, low, high), total.quantity):
                return total.quantity
    mass = masses[0]
    if len(masses) > 1 or (mass.quantity.maximum and high != 1):
        raise Unclear
    if mass.is_total:
        return mass.quantity
    # `2 tablets (40 mg)` and `40 mg (2 tablets)` may give each tablet or both.
    counted = next(amount for amount in amounts if amount.phrase.kind == "count")
    of_each = mass.form or mass.phrase.kind == "strength"
    if (low, high) != (1, 1) and mass.bracketed != counted.bracketed and not of_each:
        precedes = mass.bracketed and amounts.index(mass) < amounts.index(counted)
        if not precedes:
            raise Unclear
    return scaled(mass.quantity, low, high)


def _uncounted(masses: list[Amount], forms: set[str]) -> Quantity:
    first, last = masses[0], masses[-1]
    describes_product = first.phrase.kind == "strength" or first.form
    in_units = [mass.quantity.unit == "units" for mass in masses]
    if sorted(in_units) == [False, True] and last.bracketed and not first.bracketed:
        masses, last = [first], first  # 25 mcg (1,000 units)
    is_dose = last.phrase.kind == "mass" and not (last.form or last.bracketed)
    if len(masses) == 2 and describes_product and is_dose:
        return last.quantity
    # One tablet goes without saying, but one puff does not. `2-10 mg tablets` may be two of them.
    of_puffs = forms & {"inhaler ", "spray ", "puff ", "drop "}
    per_dose = first.phrase.text.endswith("dose ")
    if of_puffs or (describes_product and first.quantity.maximum):
        raise Unclear
    if first.phrase.kind == "strength" and not per_dose:
        raise Unclear
    return _agreed([mass.quantity for mass in masses])


def _of_liquid(volume: Quantity, amounts: list[Amount], masses: list[Amount]) -> Quantity:
    doses = [mass.quantity for mass in masses]
    concentration = next((a for a in amounts if a.phrase.kind == "concentration"), None)
    if concentration:
        doses.append(scaled(concentration.quantity, volume.value, volume.maximum or volume.value))
    elif masses and not any(amount.bracketed for amount in amounts):
        raise Unclear  # `250 mg 10 mL` may be 250 mg in each 5 mL.
    return _agreed(doses) if doses else volume


def _agreed(quantities: list[Quantity]) -> Quantity:
    if not all(is_same(quantities[0], other) for other in quantities[1:]):
        raise Unclear
    return quantities[0]
