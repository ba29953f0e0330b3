import pytest
from rule_models import WordTagger

from medrel import Extractor
from medrel.extraction.language import seems_foreign

FOREIGN = [
    "El paciente toma metformina 500 mg dos veces al día.",
    "La patiente prend du paracétamol 1 g trois fois par jour.",
    "Patient nimmt Metformin 500 mg zweimal täglich.",
    "PACIENTE EM USO DE LOSARTANA 50 MG UMA VEZ AO DIA",
    "Il paziente assume ramipril 5 mg una volta al giorno.",
    "Patiënt gebruikt metformine 500 mg twee maal per dag.",
    "Pacjent przyjmuje metforminę 500 mg dwa razy dziennie.",
    "Bệnh nhân uống metformin 500 mg hai lần mỗi ngày.",
    "Пациент принимает метформин 500 мг два раза в день.",
    "患者每天两次服用二甲双胍500毫克。",
    "يتناول المريض ميتفورمين مرتين يوميا",
    "रोगी दिन में दो बार मेटफॉर्मिन लेता है",
]
ENGLISH = [
    "",
    "lisinopril\nmetformin\natorvastatin\nLantus\nDe-Nol",
    "Pt c/o SOB x2d. ASA 81 po qd, Lasix 40 iv bid, timolol 1 gtt OU, OS, AU. f/u 1 wk",
    "Inderal LA 80, DES x2, Dr. de la Cruz, Los Angeles, via EMS",
    "Sjögren, Ménière, Guillain-Barré; β-blocker, TNF-α inh, levothyroxine 50 μg, 25 µg",
    'She said "me duele la cabeza por las mañanas" to the interpreter and has had pain for days.',
]


@pytest.mark.parametrize("text", FOREIGN + ENGLISH)
def test_only_another_language_is_noticed(text):
    assert seems_foreign(text) == (text in FOREIGN)


def test_a_run_warns_once_by_id_and_then_counts(caplog):
    list(Extractor(WordTagger()).pipe([ENGLISH[1], *FOREIGN]))
    first, total = caplog.messages
    assert first.startswith("note 2 does not seem to be English") and "metformina" not in first
    assert total == f"{len(FOREIGN)} notes do not seem to be English"
