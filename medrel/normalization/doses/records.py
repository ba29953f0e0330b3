"""What a note says of how much of a drug is taken, how and when."""

from dataclasses import dataclass

_UCUM = {
    **{unit: unit for unit in ("mg", "mL", "L", "mmol", "min", "h", "d", "wk", "mo", "a")},
    **{"mcg": "ug", "mEq": "meq", "units": "[U]"},
}


@dataclass(frozen=True, slots=True)
class Quantity:
    """An amount, a rate or a length of time. With a `maximum` it is a range."""

    value: float
    maximum: float | None
    unit: str
    """mg, mcg, mEq, mmol, units, mL or L; a form such as tablet or puff; for a rate, one of those
    over min or h, as in mg/h; for a length of time, min, h, d, wk, mo or a."""

    @property
    def ucum(self) -> str | None:
        """The unit's UCUM code. A form has none."""
        codes = [_UCUM.get(part, "") for part in self.unit.split("/")]
        return "/".join(codes) if all(codes) else None


@dataclass(frozen=True, slots=True)
class Schedule:
    """`frequency` doses in each `period`. The fields are those of FHIR's `Timing.repeat`."""

    frequency: int
    period: float
    period_unit: str
    """min, h, d, wk, mo or a."""
    frequency_max: int | None = None
    period_max: float | None = None
    when: tuple[str, ...] = ()
    """FHIR's event timing codes, such as MORN, HS and AC."""
    days_of_week: tuple[str, ...] = ()
    """mon to sun."""


@dataclass(frozen=True, slots=True)
class Route:
    """A way of giving a drug, with its SNOMED CT code and its OMOP concept id."""

    name: str
    snomed: str
    concept_id: int


@dataclass(frozen=True, slots=True)
class Prescription:
    """How a drug is taken. A field is None unless the note settles it."""

    daily_dose: float | None = None
    """The amount in a day, or the low end of its range; an average if not taken every day."""
    daily_dose_max: float | None = None
    """The high end of a range."""
    daily_dose_unit: str | None = None
    """mg, mcg, mEq, mmol, units or mL. Grams become mg."""
    as_needed: bool = False
    """Taken only when needed, which leaves no daily dose."""
    days_between_doses: float | None = None
    """7 for a weekly drug; None for one taken every day."""
    amount: Quantity | None = None
    """One dose. None where doses differ through the day."""
    rate: Quantity | None = None
    """The rate of an infusion or a flow."""
    schedule: Schedule | None = None
    route: Route | None = None
    duration: Quantity | None = None
    """How long the course lasts."""


ROUTES = {
    route.name: route
    for route in (
        Route("oral", "26643006", 4132161),
        Route("intravenous", "47625008", 4171047),
        Route("intramuscular", "78421000", 4302612),
        Route("subcutaneous", "34206005", 4142048),
        Route("sublingual", "37839007", 4292110),
        Route("topical", "6064005", 4263689),
        Route("transdermal", "45890007", 4262099),
        Route("respiratory", "447694001", 40486069),
        Route("nasal", "46713006", 4262914),
        Route("ophthalmic", "54485002", 4184451),
        Route("otic", "10547007", 4023156),
        Route("rectal", "37161004", 4290759),
        Route("vaginal", "16857009", 4057765),
    )
}
