"""Noticing notes that are not English.

Only words of another language count against a note, never a lack of English ones. So terse notes
and bare lists of drugs, which statistical detectors take for any language, pass.
"""

import logging
import re
from collections.abc import Iterable, Iterator

from medrel.document import Document
from medrel.inputs.notes import Item, printable

logger = logging.getLogger(__name__)

SAMPLE_CHARACTERS = 600
LEAST_FOREIGN_WORDS = 3

_ENGLISH = frozenset(
    """the and of with for was is to on at by from that this she he her his has had have were are
    not but will be been or it daily day days every twice once take takes taking mouth needed
    denies history continue start stop pain""".split()  # noqa: SIM905
)
# None is also an English word or a usual clinical abbreviation, as are pt, et, os, po, per and ou.
_FOREIGN = frozenset(
    """el la los las del con por que una sin cada veces dos toma paciente tratamiento dolor horas
    diario diaria comprimido comprimidos niega refiere tiene fue desde hace dia dias alergia de en
    um uma com sem pelo pela ao foi vezes uso nega faz
    le les des du une est avec pour dans sans sur aux elle il fois jour jours matin soir prend
    traitement depuis douleur patiente
    der das und mit bei ist nicht eine einer einen wurde wegen keine nach seit zur zum auf von wird
    nimmt morgens abends einmal zweimal patientin tabletten
    della delle dei di che gli nel alla paziente giorno volte terapia compressa
    het een voor niet geen wordt heeft met bij dag maal dagelijks gebruikt
    och att med ikke inte og har av af til mot daglig dagligen patienten pasienten
    jest oraz nie pacjent pacjentka dziennie razy ve bir ile hasta
    yang dengan untuk tidak pasien sehari""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]{2,}")
# Greek letters also stand alone in English notes, as in μg and β-blocker, so runs of three count.
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7af]{3,}")
_ACCENTED = re.compile(r"[ß-öø-\u024f\u1e00-\u1eff]")


def seems_foreign(text: str) -> bool:
    """Whether the middle of a text, past any letterhead, is in a language other than English."""
    start = max(0, (len(text) - SAMPLE_CHARACTERS) // 2)
    sample = text[start : start + SAMPLE_CHARACTERS]
    # Capitalised words may be names or abbreviations, such as Los Angeles, Sjögren and DES.
    sample = sample.lower() if sample.isupper() else sample
    words = set(sample.replace(".", " ").replace(",", " ").split())
    foreign = len(words & _FOREIGN)
    if not sample.isascii():
        written = _WORD.findall(sample)
        if 3 * sum(map(len, _OTHER_SCRIPT.findall(sample))) > sum(map(len, written)):
            return True
        foreign += len({word for word in written if word.islower() and _ACCENTED.search(word)})
    return foreign >= LEAST_FOREIGN_WORDS and foreign > len(words & _ENGLISH)


def warn_if_foreign(items: Iterable[Item]) -> Iterator[Item]:
    """Pass `items` on. Warn at the first that is not English, and at the end if there were more."""
    count = 0
    for item in items:
        if isinstance(item, Document) and seems_foreign(item.text):
            count += 1
            if count == 1:
                logger.warning(
                    "note %s does not seem to be English. What a model of English notes finds "
                    "there is unreliable.",
                    printable(str(item.id)),
                )
        yield item
    if count > 1:
        logger.warning("%s notes do not seem to be English", f"{count:,}")
