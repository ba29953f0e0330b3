"""The figures of "Leveraging Contextual Information in Extracting Long Distance Relations from
Clinical Notes", for showing beside results on the real MADE and n2c2. None was measured here.

Tables are keyed by schema name, and their rows by that schema's relation names.
"""

from typing import NamedTuple

from medrel.schema import MADE, N2C2

OVERALL = "Overall"
ADE_AND_REASON = "ADE+Reason"
THE_REST = "The rest"


class PairCounts(NamedTuple):
    """How many candidate pairs are relations (`positives`), and how many are not."""

    positives: int
    negatives: int


class Lengths(NamedTuple):
    """The mean, standard deviation, median and maximum of some pairs' lengths."""

    mean: float
    deviation: float
    median: float
    longest: int


class Score(NamedTuple):
    """A published result. Precision and recall are None where only F1 is given."""

    precision: float | None
    recall: float | None
    f1: float


_MADE_ROWS = ("adverse", "reason", "du", "severity_type", "do", "fr", "manner/route")
_N2C2_ROWS = tuple(
    f"{name}-Drug"
    for name in ("ADE", "Reason", "Duration", "Dosage", "Frequency", "Route", "Form", "Strength")
)


def _counts(rows: tuple[str, ...], *values: tuple[int, int]) -> dict[str, PairCounts]:
    return {row: PairCounts(*pair) for row, pair in zip((*rows, OVERALL), values, strict=True)}


def _scores(rows: tuple[str, ...], table: str) -> dict[str, Score]:
    """Read a row of published scores.

    Cells are precision/recall/F1 as the paper prints them, or F1 alone.
    """
    cells = [[float(number) for number in cell.split("/")] for cell in table.split()]
    scores = [Score(*cell) if len(cell) == 3 else Score(None, None, *cell) for cell in cells]
    return dict(zip((*rows, OVERALL, ADE_AND_REASON), scores, strict=True))


NOTE_COUNTS = {MADE.name: {"train": 900, "test": 180}, N2C2.name: {"train": 303, "test": 202}}

# fmt: off
PAIR_COUNTS = {
    MADE.name: {
        "train": _counts(
            _MADE_ROWS, (2_057, 27_288), (4_530, 54_522), (901, 9_998), (3_459, 25_630),
            (5_150, 45_578), (4_407, 39_923), (2_544, 20_776), (23_048, 223_715),
        ),
        "test": _counts(
            _MADE_ROWS, (512, 7_485), (871, 9_821), (146, 1_219), (553, 3_450),
            (863, 6_140), (728, 4_991), (454, 3_188), (4_127, 36_294),
        ),
    },
    N2C2.name: {
        "train": _counts(
            _N2C2_ROWS, (1_061, 4_430), (4_991, 29_751), (642, 3_305), (4_206, 20_591),
            (6_303, 48_993), (4_995, 34_370), (6_647, 34_011), (6_703, 45_766), (35_548, 221_217),
        ),
        "test": _counts(
            _N2C2_ROWS, (724, 2_912), (3_392, 20_029), (425, 2_022), (2_690, 12_801),
            (4_031, 31_472), (3_544, 19_724), (4_371, 21_383), (4_242, 29_109), (23_419, 139_452),
        ),
    },
}
"""Tables 1 and 2. "train" includes the validation notes."""
# fmt: on

SCORES = {
    MADE.name: {
        "best": _scores(
            _MADE_ROWS,
            """.787/.683/.731 .780/.739/.758 .937/.912/.924 .911/.962/.936 .957/.962/.960
               .971/.923/.947 .961/.921/.941 .903/.859/.881 .783/.712/.746""",
        ),
        "random": _scores(
            _MADE_ROWS,
            """.652/.848/.737 .728/.948/.824 .759/.973/.853 .959/.971/.965 .924/.983/.952
               .935/.966/.950 .941/.976/.958 .839/.953/.892 .700/.911/.791""",
        ),
        "edge": _scores(
            _MADE_ROWS,
            """.730/.814/.770 .772/.904/.833 .946/.952/.949 .966/.977/.971 .939/.970/.954
               .942/.967/.955 .957/.980/.968 .880/.938/.908 .757/.871/.810""",
        ),
    },
    N2C2.name: {
        "best": _scores(_N2C2_ROWS, ".795 .758 .883 .972 .969 .974 .977 .987 .94 .763"),
        "random": _scores(
            _N2C2_ROWS,
            """.795/.825/.810 .784/.872/.826 .915/.890/.902 .970/.977/.973 .969/.981/.975
               .967/.980/.974 .980/.987/.983 .968/.987/.977 .935/.960/.947 .786/.864/.823""",
        ),
        "edge": _scores(
            _N2C2_ROWS,
            """.818/.828/.823 .807/.858/.832 .915/.913/.914 .974/.977/.976 .980/.977/.979
               .973/.973/.973 .991/.984/.987 .980/.983/.982 .947/.955/.951 .809/.853/.830""",
        ),
    },
}
"""Tables 3 and 4: the challenge's best system, BERT with random sampling, and BERT+Edge."""

LENGTHS = {
    MADE.name: {
        ADE_AND_REASON: {
            "positive": Lengths(22.7, 26.7, 16, 501),
            "negative": Lengths(190.5, 139.9, 155, 511),
            "edge": Lengths(98.0, 107.8, 55, 511),
        },
        THE_REST: {
            "positive": Lengths(9.8, 4.5, 8, 59),
            "negative": Lengths(40.0, 24.3, 36, 181),
            "edge": Lengths(22.8, 17.0, 17, 181),
        },
    },
    N2C2.name: {
        ADE_AND_REASON: {
            "positive": Lengths(17.6, 12.1, 14, 99),
            "negative": Lengths(52.0, 25.6, 51, 99),
            "edge": Lengths(37.5, 23.8, 32, 99),
        },
        THE_REST: {
            "positive": Lengths(11.0, 4.6, 10, 68),
            "negative": Lengths(29.8, 12.8, 30, 69),
            "edge": Lengths(20.4, 10.0, 18, 69),
        },
    },
}
"""Table 5."""
