"""Correcting a misspelled name, where only one drug can be meant."""

import re
from functools import cache

from medrel.normalization.table import Meaning, built_in

_SHORTEST, _LONG = 5, 8
_SAME_SOUND = [("ph", "f"), ("y", "i"), ("z", "s"), ("ck", "c")]
_HARD_K = re.compile("k(?![ei])")
_DOUBLED = re.compile(r"([a-z])(?=\1)")
_VOWELS = set("aeiou")
# Neighbours on a keyboard or in speech. Any other consonant is how related drugs differ.
_MISTAKEN_LETTERS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "dt", "cs", "bp")


def corrected(key: str) -> Meaning | None:
    """The name that `key` sounds like, or misses by one letter, if no other drug is near.

    Real drugs are often two letters apart (prednisone and prednisolone, nifedipine and
    nimodipine), so a second slip is never corrected.
    """
    if len(key) < _SHORTEST or not (key.isascii() and key.isalpha()):
        return None
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    sound = _sounds(key + "\n")[0]
    sounds, meanings = _index()
    near = extract(sound, sounds, scorer=OSA.distance, score_cutoff=2, limit=None)
    if not near:
        return None
    best, slips, place = near[0]
    if slips > 1 or (slips and not _is_slip(sound, best)):
        return None
    # A long name is not mistaken for one with another beginning: amoxicillin and oxacillin.
    rivals = (
        other
        for name, distance, other in near
        if distance + (name[0] != sound[0] and len(sound) > _LONG) <= slips + 1
    )
    return meanings[place] if all(meanings[other] == meanings[place] for other in rivals) else None


def _is_slip(sound: str, known: str) -> bool:
    """Whether a difference of one letter is more likely a slip than another drug's name."""
    length = max(len(sound), len(known))
    if sound[0] != known[0] or length <= _SHORTEST:
        return False
    changed = [a + b for a, b in zip(sound, known, strict=False) if a != b]
    if len(sound) != len(known) or len(changed) > 1:  # a letter dropped, added or moved
        return length > _SHORTEST + 1
    if {sound[-2:], known[-2:]} == {"in", "on"}:  # an amine and a ketone
        return False
    pair = changed[0]
    mistaken = any(pair in row or pair[::-1] in row for row in _MISTAKEN_LETTERS)
    return _VOWELS.issuperset(pair) or (mistaken and _SHORTEST + 2 < length < 13)


@cache
def _index() -> tuple[list[str], list[Meaning]]:
    names = {key: meaning for key, meaning in built_in().names.items() if len(key) >= _SHORTEST}
    return _sounds("\n".join(names) + "\n"), list(names.values())


def _sounds(lines: str) -> list[str]:
    """Spell each line one way for each sound, without doubled letters or a final e."""
    for spelling, sound in _SAME_SOUND:
        lines = lines.replace(spelling, sound)
    return _DOUBLED.sub("", _HARD_K.sub("c", lines)).replace("e\n", "\n").splitlines()
