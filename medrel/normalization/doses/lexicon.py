"""The words that prescriptions are written in, each with its one usual spelling."""

from medrel.normalization import qualifiers

FILLER = "_"
"""Stands for any word that says nothing about the dose."""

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
    than: > < ≥ ≤ below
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
    varies: luteal menses menstruation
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
    whole push piggyback over j international taken yes lungs i inj disk these them
"""


def _read_spellings() -> dict[str, tuple[str, ...]]:
    fillers = {*_FILLERS.split(), *qualifiers.SALTS, *qualifiers.METALS, *qualifiers.OF_PRODUCTS}
    spellings: dict[str, tuple[str, ...]] = dict.fromkeys(fillers, (FILLER,))
    for line in _SPELLINGS.strip().splitlines():
        usual, *others = line.split()
        words = tuple(usual[:-1].split("_"))
        spellings.update(dict.fromkeys([usual[:-1], *others], words))
    return spellings


SPELLED = _read_spellings()
"""The usual words for each written one, in lower case."""
