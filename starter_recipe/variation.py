"""Varying a labelled note, so that the model learns from context and not from names or layout."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from medrel.document import Document, Span

_SWAPPED_DRUGS, _SWAPPED_PROBLEMS, _MISSPELT = 0.3, 0.15, 0.02
_CAPITALS, _LOWER_CASE, _WRAPPED, _RUN_ON = 0.04, 0.06, 0.15, 0.05
_NAME = re.compile(r"[A-Za-z]{6,}")


class Variation:
    """Makes varied copies of notes, with names from `vocabulary` and from the notes themselves."""

    def __init__(self, notes: Sequence[Document], vocabulary: Path, seed: int):
        self.random = Random(seed)
        seen = {
            kind: sorted(
                {
                    note.text_of(e).lower()
                    for note in notes
                    for e in note.entities
                    if e.type == kind and note.text_of(e)[1:].islower()
                }
            )
            for kind in ("Drug", "Reason", "ADE")
        }
        # A name that the notes also use for something else, such as a test, would teach a mistake.
        ordinary = {word.lower() for note in notes for word in _NAME.findall(_without_drugs(note))}
        self.names = {name for name in _drug_names(vocabulary) if _NAME.fullmatch(name)} - ordinary
        self.drugs = [sorted(self.names), sorted(self.names.intersection(seen.pop("Drug")))]
        self.problems = seen

    def __call__(self, note: Document) -> Document:
        note, draw = _replaced(note, self._swaps(note)), self.random.random
        text = note.text
        if draw() < _WRAPPED:
            width = self.random.randint(55, 100)
            text = re.sub(rf"(?=[^\n]{{{width + 1}}})([^\n]{{1,{width}}}) ", "\\1\n", text)
        elif draw() < _RUN_ON:
            text = re.sub(r"(?<=[.:\n])\n", " ", text)
        if text.isascii():  # Other letters may change length with their case.
            text = text.upper() if draw() < _CAPITALS else text
            text = text.lower() if draw() < _LOWER_CASE else text
        return replace(note, text=text)

    def _swaps(self, note: Document) -> dict[Span, str]:
        draw, choice, lowered = self.random.random, self.random.choice, note.text.lower()
        chosen: dict[str, str] = {}
        swaps = {}
        for entity in note.entities:
            words = note.text_of(entity)
            old = words.lower()
            if entity.type == "Drug" and old in self.names:
                other = choice(choice(self.drugs)) if draw() < _SWAPPED_DRUGS else old
                new = chosen.setdefault(old, other)
                new = self._misspelt(new) if draw() < _MISSPELT else new
            elif entity.type in self.problems and lowered.count(old) == 1:
                new = choice(self.problems[entity.type]) if draw() < _SWAPPED_PROBLEMS else old
            else:
                continue
            overlapping = {
                e.spans for e in note.entities if e.start < entity.end > entity.start < e.end
            }
            if new != old and len(overlapping) == len(entity.spans) == 1:
                swaps[entity.spans[0]] = _in_case_of(words, new)
        return swaps

    def _misspelt(self, name: str) -> str:
        at = self.random.randrange(2, len(name) - 1)
        slips = ("", name[at] * 2, self.random.choice("aeiouy"))
        return name[:at] + self.random.choice(slips) + name[at + 1 :]


def _in_case_of(model: str, words: str) -> str:
    if model.isupper() and len(model) > 4:
        return words.upper()
    return words.capitalize() if model[0].isupper() else words


def _replaced(note: Document, swaps: Mapping[Span, str]) -> Document:
    def moved(place: int) -> int:
        return place + sum(len(new) - (b - a) for (a, b), new in swaps.items() if b <= place)

    text = note.text
    for (start, end), new in sorted(swaps.items(), reverse=True):
        text = text[:start] + new + text[end:]
    entities = (
        replace(e, spans=tuple((moved(a), moved(b)) for a, b in e.spans)) for e in note.entities
    )
    return replace(note, text=text, entities=tuple(entities))


def _without_drugs(note: Document) -> str:
    drugs = {span: " " for e in note.entities if e.type == "Drug" for span in e.spans}
    return _replaced(replace(note, entities=()), drugs).text


def _drug_names(vocabulary: Path) -> Iterable[str]:
    for file in ("rxnorm_concepts.tsv", "drugcentral_ingredients.tsv"):
        with (vocabulary / file).open(encoding="utf-8") as lines:
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
                if row.get("tty", "IN") in ("IN", "BN"):
                    yield row["name"].lower()
