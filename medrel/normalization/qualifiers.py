"""Words that may stand beside a drug's name without making it another drug."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


METALS = _words("calcium copper iron lithium magnesium potassium sodium zinc chromium selenium")
"""Each is a salt beside another drug, and with an anion a drug of its own."""

SALTS = _words("""
    acetate acetonide anhydrous axetil benzathine benzoate besilate besylate bisulfate bisulphate
    bitartrate bromide butyrate carbonate chloride cilexetil citrate cypionate decanoate diacetate
    dihydrate dihydrochloride dimeglumine dimesylate dipropionate disodium enanthate erbumine
    estolate etexilate ethylsuccinate fosamil fumarate furoate gluconate hbr hcl hemihydrate
    hexacetonide hippurate hyclate hydrobromide hydrochloride lactate lactobionate macrocrystal
    macrocrystals malate maleate medoxomil meglumine mesilate mesylate methylsulfate monohydrate
    mononitrate na napsylate nitrate oxalate palmitate pamoate phos phosphate polistirex propionate
    proxetil stearate succ succinate sulfate tart tartrate tosylate trihydrate tromethamine
    undecanoate valerate xinafoate
""")

OF_PRODUCTS = _words("""
    cd cr dr ds ec er es ir la lar mr odt sa sr xl xr xt hfa mdi dpi aq otc pf usp ss
    extended delayed immediate sustained controlled modified slow prolonged release long short
    rapid fast acting enteric coated buffered chewable dispersible effervescent soluble micronized
    disintegrating gastro resistant liposomal pegylated depot viscous plain preservative generic
    brand base powder granules injection injections infusion pen pens syringe syringes sprinkles
    diskus ellipta respimat handihaler flexhaler turbuhaler turbohaler twisthaler accuhaler evohaler
    inhub aerosphere podhaler respules solostar flexpen flextouch kwikpen autoinjector auto injector
    soltab aerosol spiromax nexthaler easyhaler modulite sureclick chrono microsize pellets
""")
"""Releases, devices and the like, which say nothing of the dose either."""

QUALIFIERS = OF_PRODUCTS | _words("""
    low high full half double single extra regular standard maximum max strength dose dosed dosing
    broad spectrum baby adult adults child children childrens infant infants pediatric paediatric
    junior jr empiric empirical prophylactic therapeutic maintenance adjuvant neoadjuvant chronic
    daily prn home over the counter prescription based containing compounded isotonic
    oral po iv intravenous im intramuscular sq sc subq subcutaneous sl sublingual topical
    transdermal nasal intranasal inhaled inhalation nebulized nebulised ophthalmic otic eye ear
    rectal vaginal systemic intrathecal epidural injectable pca
    tablet tablets tab tabs capsule capsules cap caps caplet caplets softgel softgels gummy gummies
    cream ointment gel lotion foam paste shampoo patch patches solution suspension syrup elixir
    liquid drop drops eyedrops spray inhaler inhalers neb nebs nebulizer nebulizers nebuliser
    shot shots jab infusions drip gtt bolus boluses flush pump suppository suppositories enema
    enemas lozenge lozenges gum film implant iud ring rinse wash mouthwash jelly troche
    kit pack packs pak dosepak dosepack taper burst material media medium concentrate
    drug supplement supplements supplementation replacement treatment treatments regimen
    product products transfusion transfusions extract
    mg mcg g gm ml meq unit units iu u percent
""")

OF_VACCINES = _words("""
    acellular adsorbed annual attenuated component conj conjugate conjugated inactivated live
    monovalent mrna polysaccharide polyvalent quadrivalent recombinant reduced seasonal series
    trivalent type v vaccine val valent virus
""")

JOINERS = _words("and with plus in w")

SAME_WORD = {
    **dict.fromkeys(
        _words("""
            drugs medication medications medicine medicines med meds pill pills agent agents
            therapy therapies
        """),
        "drug",
    ),
    **dict.fromkeys(
        _words("""
            vaccines vaccination vaccinations immunization immunizations immunisation
            immunisations toxoid toxoids booster boosters vax
        """),
        "vaccine",
    ),
    "sulphate": "sulfate",
    "vit": "vitamin",
}
"""Words that the tables write one way."""
