"""Splitting a prescription into words, each spelled one way, with its numbers read."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from medrel.normalization import qualifiers
from medrel.normalization.table import built_in

NUMBER, END, FILLER, UNKNOWN = "#", ".", "_", "?"
DRUG, SUSPECT = "drug", "suspect"
"""Two kinds of unknown word: a drug's name, and what may be a misspelled `twice`."""

# The spelling that phrases are written in, then the others. `a_b` stands for the words a and b.
_SPELLINGS = """
    mg: mgs milligram milligrams milligramme milligrammes mgm
    mcg: mcgs ug µg μg microgram micrograms microg mcgm
    g: gm gms gram grams gramme grammes
    units: unit u iu
    meq: meqs milliequivalent milliequivalents
    mmol: mmols millimole millimoles
    ml: mls cc ccs milliliter milliliters millilitre millilitres
    l: liter liters litre litres
    l_/_min: lpm
    tsp: teaspoon teaspoons teaspoonful teaspoonfuls tsps
    tbsp: tablespoon tablespoons tablespoonful tablespoonfuls tbsps
    oz: ounce ounces
    kg: kilo kilogram kilograms lb pound m m² sqm meter metre square
    dl:
    %: percent
    tablet: tablets tab tabs pill pills caplet caplets
    capsule: capsules cap caps softgel softgels gelcap gelcaps
    puff: puffs inhalation inhalations actuation actuations actuat act
    spray: sprays squirt squirts
    drop: drops gtts
    sachet: sachets packet packets
    scoop: scoops capful capfuls
    vial: vials ampule ampules ampoule ampoules nebule nebules
    suppository: suppositories supp
    lozenge: lozenges troche troches
    gummy: gummies
    film: films
    patch: patches ring implant
    cream: ointment gel lotion foam paste shampoo
    inhaler: inhalers mdi hfa
    liquid: solution suspension syrup elixir soln susp
    min: mins minute minutes
    hour: ° hours h hr hrs
    day: d
    days:
    week: weeks wk wks
    w:
    month: months mo mos mth mths
    year: years yr yrs
    hourly: hrly
    daily: qd od qday qdaily everyday dly
    weekly: qw qwk qweek qweekly wkly
    monthly: qmonth qmo qmonthly
    yearly: annually
    every: q
    each: ea
    every_hour: qh
    every_other_day: qod eod qad
    every_other_week: qow fortnightly
    other: alternate alt second 2nd
    third: 3rd
    once:
    twice:
    thrice:
    bid: bd bds
    tid: tds
    qid: qds
    thrice_weekly: tiw
    times: time
    x: ×
    x_day: xd
    morning: mornings waking awakening rising
    every_morning: qam mane om qmorning
    am:
    pm:
    noon: midday lunchtime
    afternoon: afternoons
    evening: evenings teatime dinnertime suppertime
    every_evening: qpm qevening
    night: nights nighttime noc
    nightly: nocte qn qnightly qnight
    bedtime: hs bed sleep
    at_bedtime: qhs qbedtime
    breakfast:
    lunch:
    dinner: supper
    meal:
    meals: mealtimes mealtime
    before_each_meal: ac qac
    before_each_meal_and_at_bedtime: achs qachs
    after_meals: pc
    tid_before_meals: tidac
    tid_with_meals: tidwm
    bid_with_meals: bidwm
    food: snack water juice milk
    mon: monday
    tue: tuesday tues
    wed: wednesday weds
    thu: thursday thur thurs
    fri: friday
    sat: saturday
    sun: sunday
    every_mon: mondays
    every_tue: tuesdays
    every_wed: wednesdays
    every_thu: thursdays
    every_fri: fridays
    every_sat: saturdays
    every_sun: sundays
    mon_wed_fri: mwf qmwf
    tue_thu_sat: tths
    prn: sos
    needed: required necessary req reqd neccessary indicated
    as:
    if: when
    stat:
    single:
    first:
    thing:
    tolerated:
    directed:
    than: > < ≥ ≤
    check: checks weights labs fingersticks
    varies: scale carb carbs awake
    may:
    repeat:
    during:
    surgery: procedure operation colonoscopy
    suspect: quarters thirds halves tt ttt
    suspect: semi bi tri several couple few some most side sides bilateral bilaterally
    oral: po orally mouth swallow
    enteral: peg ng ngt og ogt gt tube gastrostomy nasogastric enterally
    intravenous: iv intravenously ivp ivpb picc
    intramuscular: im intramuscularly
    subcutaneous: sc sq subq subcut subcu subcutaneously subcutaneous
    sublingual: sl sublingually
    topical: topically top
    transdermal: transdermally
    respiratory: inhaled inhale inh neb nebs nebulized nebulised nebulizer nebuliser nebulization
    nasal: nasally intranasal intranasally
    ophthalmic: eye eyes ou
    otic: ear ears
    rectal: pr rectally rectum
    vaginal: pv vaginally intravaginally vagina
    nostril: nostrils nare nares naris
    both:
    under:
    skin:
    tongue:
    sub:
    take: takes taking took give gives inject injects use uses using sig chew dissolve place
    take: instill insert mix drink apply directions instructions administer infuse
    change: increase increased increasing decrease decreased decreasing reduce reduced reducing
    change: raise raised lower lowered changed changing adjust adjusted uptitrate uptitrated
    change: titrated upped incr decr inc bump bumped
    change: cut dropped down escalate escalated switch switched ↑ ↓
    then: followed thereafter subsequently later
    varies: taper tapered tapering tapers titrate titrating titration wean weaning sliding ssi
    varies: alternating alternates alternately except excluding skip skips skipping
    varies: omit omitting extra additional cycle cycles cyclical weekdays weekday weekends weekend
    varies: dosepak dosepack biweekly bimonthly biw load loading snacks halve halved double doubled
    varies: doubling doubles split splits splitting correction pca sometimes occasionally
    limit: max maximum exceed exceeding mdd goal target
    supply: # disp dispense dispensed qty quantity refill refills rf mitte
    was: previously formerly
    divided:
    total: totaling totalling
    dose: doses dosage
    up:
    upto:
    from:
    to:
    ->: → => -->
    -: – — ‑ −
    or:
    and: & + plus
    ,: ; |
    (: [
    ): ]
    /:
    per:
    a: an
    the:
    of:
    in:
    at: @
    by:
    for:
    with:
    on: upon
    before: prior
    after:
    not: no
    more:
    off:
    ago:
"""
_FILLERS = """
    : = * ~ " ' s her his my your their patient pt is be been being are has have she he it now new
    currently current still only also again just via into through route frequency freq strength
    form should will continue continues continued cont start started starting given prescribed
    scheduled regularly routinely around clock round atc standing empty stomach glass
    whole push piggyback over j international taken yes lungs i inj disk
"""
_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: float(n) for n, word in enumerate(_COUNTS.split(), 1)},
    **{word: 10.0 * n for n, word in enumerate(_TENS.split(), 2)},
    **{"sixteen": 16.0, "seventeen": 17.0, "eighteen": 18.0, "nineteen": 19.0},
    **{"half": 0.5, "quarter": 0.25, "ii": 2.0, "iii": 3.0},
}
_MULTIPLES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 1_000_000}
_FRACTIONS = {"1/2": 0.5, "½": 0.5, "1/4": 0.25, "¼": 0.25, "3/4": 0.75, "¾": 0.75}


def _read_spellings() -> dict[str, tuple[str, ...]]:
    fillers = {*_FILLERS.split(), *qualifiers.SALTS, *qualifiers.METALS, *qualifiers.OF_PRODUCTS}
    spellings: dict[str, tuple[str, ...]] = dict.fromkeys(fillers, (FILLER,))
    for line in _SPELLINGS.strip().splitlines():
        usual, *others = line.split()
        words = tuple(usual[:-1].split("_"))
        spellings.update(dict.fromkeys([usual[:-1], *others], words))
    return spellings


def _with_deletions(word: str) -> set[str]:
    return {word, *(word[:place] + word[place + 1 :] for place in range(len(word[:12])))}


_SPELLED = _read_spellings()
_DECISIVE = "twice thrice three four half every other times needed weekly taper"
_NEAR_MISSES = {"tow", "bdi", "tdi", "pnr"}.union(*map(_with_deletions, _DECISIVE.split()))
_GO_ON = {"daily", "prn", "oral", "every", "twice", "bid", "tid", "qid", "hour", "day", "tablet"}
_ABBREVIATED = {
    *("mg", "mcg", "g", "ml", "meq", "units", "tablet", "capsule", "tsp", "tbsp", "every"),
    *("hour", "oral", "subcutaneous", "intravenous"),
}
_PIECE = re.compile(
    r"""(\s*)(?:
    (?P<word>[a-zµμ]{2,})
    |(?P<dotted>[a-z](?:\.[a-z](?![a-z]))+\.?|s/c\b)
    |(?P<fraction>(?:[1-9][ -]?(?=[½¼¾])|[1-9][ -])?(?:[½¼¾]|(?:1/[24]|3/4)(?!\d|\.\d|/|\s*mc?g)))
    |(?P<thousands>[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\s000)+)(?!\d)(?:\.\d+)?)
    |(?P<unclear>\d+,\d+|[1-9]\d{0,2}\.\d00(?!\d)|\d+(?:\.\d+){2,})
    |(?P<clock>(?:\d\d?:\d\d)(?!\d))
    |(?P<number>\d+(?:\.\d+)?|(?<![\w.])\.\d+)
    |(?P<sign>-+>|=>|\S)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_ITEM = re.compile(r"\n[ \t]*(?:\d{1,2}[.)](?=\s)|[-*•·](?![ ]?[\d.>])|(?=\r?\n))")
_NEXT_WORD = re.compile(r"\s*([^\W\d_]*)")


class Word(NamedTuple):
    """A word in the spelling that phrases are written in."""

    name: str
    start: int
    end: int
    value: float = math.nan
    """A number's value; NaN if it can be read in two ways, as `1,5` can."""
    spelled_out: bool = False
    starts_line: bool = False


def split_words(text: str) -> list[Word]:
    """The words of `text`. Sentences, list items and paragraphs end in END."""
    words: list[Word] = []
    text = _ITEM.sub(lambda item: "\0".ljust(len(item[0])), text).rstrip()
    for piece in _PIECE.finditer(text):
        kind = piece.lastgroup or ""
        (start, end), written = piece.span(kind), piece[kind].lower()
        starts_line = "\n" in piece[1]
        if written == "\0":
            words.append(Word(END, start, end))
        elif written == ".":
            abbreviated = words and words[-1].name in _ABBREVIATED and end < len(text)
            if not abbreviated or _starts_sentence(text, end):
                words.append(Word(END, start, end))
        elif written in _VALUES or kind not in ("word", "dotted", "sign"):
            value = _VALUES.get(written) or _value(kind, written)
            _add_number(words, Word(NUMBER, start, end, value, kind == "word", starts_line))
        elif written in _MULTIPLES and words and words[-1].name == NUMBER:
            words[-1] = words[-1]._replace(end=end, value=words[-1].value * _MULTIPLES[written])
        elif written == ")" and _repeats_number(words):
            del words[-2:]
        else:
            for name in _SPELLED.get(written) or _names(written):
                # One stands for a run of unknown words.
                if name != UNKNOWN or starts_line or not words or words[-1].name != UNKNOWN:
                    words.append(Word(name, start, end, math.nan, False, starts_line))
                starts_line = False
            if kind == "dotted" and written[-1] == "." and _starts_sentence(text, end):
                words.append(Word(END, end, end))
    return words


def is_prescription_word(written: str) -> bool:
    return written.lower() in _SPELLED


@lru_cache(maxsize=20_000)
def _names(written: str) -> tuple[str, ...]:
    written = written.replace(".", "").replace("s/c", "sc")
    if names := _SPELLED.get(written):
        return names
    if written.startswith("po") and written[2:3] in ("q", "b", "t") and written[2:] in _SPELLED:
        return "oral", *_SPELLED[written[2:]]  # p.o.b.i.d.
    if written in built_in().names:
        return (DRUG,)
    return (UNKNOWN,) if _NEAR_MISSES.isdisjoint(_with_deletions(written)) else (SUSPECT,)


def _starts_sentence(text: str, place: int) -> bool:
    """Whether the period of an abbreviation also ends the sentence."""
    following = _NEXT_WORD.match(text, place)
    word = following[1] if following else ""
    return word.istitle() and _SPELLED.get(word.lower(), (UNKNOWN,))[0] not in _GO_ON


def _value(kind: str, written: str) -> float:
    if kind == "fraction":
        fraction = next(part for part in _FRACTIONS if written.endswith(part))
        return _FRACTIONS[fraction] + int(written.removesuffix(fraction)[:1] or 0)
    if kind == "clock":
        return float(written.replace(":", "."))
    return math.nan if kind == "unclear" else float("".join(written.replace(",", "").split()))


def _add_number(words: list[Word], number: Word) -> None:
    """Append a number, or join it to its beginning: twenty-five, one-half, two and a half."""
    value, names = number.value, [word.name for word in words[-3:]]
    back = 0
    if value == 0.5 and names == [NUMBER, "and", "a"]:
        back, value = 3, words[-3].value + value
    elif value == 0.5 and names[-2:] == [NUMBER, "and"]:
        back, value = 2, words[-2].value + value
    elif number.spelled_out:
        gap = 2 if names[-2:] == [NUMBER, "-"] else 1
        first = words[-gap] if words else number._replace(spelled_out=False)
        if first.spelled_out and first.value == 1 and value < 1:
            del words[-gap:]
            return _add_number(words, number._replace(start=first.start))
        room = 100 if first.value >= 100 else 10
        if first.spelled_out and first.value >= 20 and not first.value % room and value < room:
            back, value = gap, first.value + value
    if back:
        number = words[-back]._replace(end=number.end, value=value)
        del words[-back:]
    return words.append(number)


def _repeats_number(words: list[Word]) -> bool:
    """Whether a bracket is closing on `Two (2` or `6 (six`."""
    if [word.name for word in words[-3:]] != [NUMBER, "(", NUMBER]:
        return False
    return words[-3].value == words[-1].value
