"""From a drug's name as a note writes it to its ingredients, classes and codes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from medrel.files import StrPath
from medrel.normalization import qualifiers
from medrel.normalization.spelling import corrected
from medrel.normalization.table import Meaning, built_in, folded, key_of

if TYPE_CHECKING:
    from medrel.normalization.vocabulary import Release

_LONGEST_MENTION = 300  # characters
_LONGEST_NAME = 7  # words
_SHORTEST_WORD = 4
_CACHED = 100_000
_WORD = re.compile(r"[^\W\d_]+|\d+|[/+&,;]")
_BIOSIMILAR_SUFFIX = re.compile(r"(?:(?<=mab|tim|ase|lfa|art|pro)|(?<=cept|gine))-[a-z]{4}\b")
_INJECTIONS = {"shot", "shots", "jab", "jabs"}
_TAKEN_WITH_MINERALS = {"vitamin d", "cholecalciferol", "ascorbic acid", "folic acid"}
# Each with how the names of its more exact kinds begin.
_LESS_EXACT = {
    **{name: (name,) for name in ("insulin", "penicillin", "technetium tc 99m", "tenofovir")},
    **{"gadolinium": ("gado",), "iron": ("iron", "fer", "sodium ferric", "polysaccharide iron")},
}


@dataclass(frozen=True, slots=True)
class DrugName:
    """What a mention names. Everything is empty when that is not certain."""

    ingredients: tuple[str, ...] = ()
    """Lower-case US generic names, in alphabetical order. Empty for the mention of a class."""
    classes: tuple[str, ...] = ()
    """The classes of all the ingredients, each once; not aligned with `ingredients`."""
    rxcuis: tuple[str, ...] = ()
    """RxNorm codes, one per ingredient, or none unless the vocabulary has them all."""
    concept_ids: tuple[int, ...] = ()
    """OMOP standard concept ids, one per ingredient, or none unless Athena has them all."""


class Normalizer:
    """Look up drug names: call it with a mention's text.

    `vocabulary` lists RxNorm downloads and Athena folders, zipped or not, which add codes and
    names, and two-column CSVs of local names, which override all others. They are checked, and
    on first use indexed, at once.
    """

    def __init__(self, vocabulary: Sequence[StrPath] | StrPath = ()) -> None:
        self._known: dict[str, DrugName] = {}
        self._local: dict[str, Meaning] = {}
        self._releases: list[Release] = []
        if vocabulary:
            from medrel.normalization.vocabulary import open_vocabularies

            self._releases, local_names = open_vocabularies(vocabulary)
            self._local = {key: self._stated(meaning) for key, meaning in local_names.items()}

    def __call__(self, mention: str) -> DrugName:
        name = self._known.get(mention)
        if name is None:
            if len(mention) > _LONGEST_MENTION:
                return DrugName()
            if len(self._known) == _CACHED:
                self._known.clear()
            name = self._known[mention] = self._look_up(mention)
        return name

    def _look_up(self, mention: str) -> DrugName:
        meaning = self._meaning(mention) or self._meaning(_BIOSIMILAR_SUFFIX.sub("", mention))
        if meaning is None:
            return DrugName()
        ingredients = tuple(sorted(set(meaning.ingredients)))
        classes_of = built_in().classes
        classes = [name for ingredient in ingredients for name in classes_of.get(ingredient, ())]
        rxcuis, concept_ids = self._codes(ingredients)
        return DrugName(ingredients, _once([*classes, *meaning.classes]), rxcuis, concept_ids)

    def _stated(self, meaning: str) -> Meaning:
        """What a local name stands for: any known names, or drugs that are known only there."""
        if known := self._meaning(meaning, spelled_right=True):
            return known
        parts = filter(key_of, map(str.strip, re.split("[+;|/]", meaning.lower())))
        return _together([self._meaning(p, spelled_right=True) or Meaning((p,)) for p in parts])

    def _meaning(self, mention: str, spelled_right: bool = False) -> Meaning | None:
        key = key_of(mention)
        if meaning := self._exact(key):
            return meaning
        words = [qualifiers.SAME_WORD.get(word, word) for word in _WORD.findall(folded(mention))]
        meaning = self._in_parts(words, spelled_right)
        # A short word is a suffix that makes another product, as in `Claritin D`, not a slip.
        if meaning or spelled_right or len(words) < 2 or min(map(len, words)) < _SHORTEST_WORD:
            return meaning
        return corrected(key)

    def _exact(self, key: str) -> Meaning | None:
        names = built_in().names
        if meaning := self._local.get(key) or names.get(key):
            return meaning
        singular = names.get(key[:-1]) if key.endswith("s") else None
        if singular and not singular.ingredients:
            return singular
        for release in self._releases:
            if ingredients := release.ingredients_of(key):
                return Meaning(tuple(map(_as_built_in, ingredients)))
        return None

    def _in_parts(self, words: list[str], spelled_right: bool) -> Meaning | None:
        """Read a mention as names and qualifiers. Any other word may make it another drug."""
        of_vaccine = "vaccine" in words or not _INJECTIONS.isdisjoint(words)
        groups: list[list[tuple[str, Meaning | None]]] = [[]]
        start = 0
        while start < len(words):
            word = words[start]
            meaning, end = self._longest_name(words, start, of_vaccine)
            if end == start + 1 and (word in qualifiers.METALS or word in qualifiers.SALTS):
                groups[-1].append((word, meaning))
            elif end == start + 1 and (word in qualifiers.QUALIFIERS or word.isdigit()):
                pass
            elif meaning:
                groups[-1].append(("", meaning))
            elif word in qualifiers.JOINERS or not word.isalnum():
                groups.append([])
            elif not (of_vaccine and word in qualifiers.OF_VACCINES):
                if spelled_right or not (meaning := corrected(word)):
                    return None
                groups[-1].append(("", meaning))
            start = end
        meanings = [_of_one_drug(group) for group in groups if group]
        if not meanings or None in meanings or words[-1] in qualifiers.JOINERS:
            return None
        return _together([meaning for meaning in meanings if meaning])

    def _longest_name(
        self, words: list[str], start: int, of_vaccine: bool
    ) -> tuple[Meaning | None, int]:
        if words[start].isalnum():
            for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
                # A number that a unit follows is a strength: `Tylenol 3 g` has no codeine.
                if not words[end - 1].isalnum() or _is_strength(words, end - 1):
                    continue
                key = "".join(filter(str.isalnum, words[start:end]))
                meaning = self._exact(key)
                if not meaning and of_vaccine:
                    meaning = built_in().names.get(key + "vaccine")
                if meaning:
                    return meaning, end
        return None, start + 1

    def _codes(self, ingredients: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[int, ...]]:
        rxcuis, concept_ids = [], []
        for ingredient in ingredients if self._releases else ():
            found = [codes for one in self._releases if (codes := _codes_in(one, ingredient))]
            rxcuis.append(next((rxcui for rxcui, _ in found if rxcui), ""))
            concept_ids.append(next((concept for _, concept in found if concept), 0))
        return tuple(rxcuis) if all(rxcuis) else (), tuple(concept_ids) if all(concept_ids) else ()


def _of_one_drug(parts: list[tuple[str, Meaning | None]]) -> Meaning | None:
    """What names mean with nothing between them. Each part has its word if it may be a salt."""
    named = [meaning for salt, meaning in parts if meaning and not salt]
    if any(meaning.ingredients for meaning in named):
        ingredients = {name for meaning in named for name in meaning.ingredients}
        if parts[0][0] in qualifiers.METALS and ingredients <= _TAKEN_WITH_MINERALS:
            named += [meaning for salt, meaning in parts if meaning and salt]
        # A class beside a name must describe it, as in `gadolinium contrast`.
        classes = {name for one in ingredients for name in built_in().classes.get(one, ())}
        if classes and any(not m.ingredients and classes.isdisjoint(m.classes) for m in named):
            return None
        return _together([meaning for meaning in named if meaning.ingredients])
    salts = [meaning for salt, meaning in parts if salt]
    if len(salts) > 1 or None in salts:
        return None
    return _together([meaning for _, meaning in parts if meaning])


def _together(meanings: list[Meaning]) -> Meaning:
    """All that some names stand for. `Lantus insulin` is one ingredient, the more exact."""
    ingredients = _once(name for meaning in meanings for name in meaning.ingredients)
    kept = (
        name
        for name in ingredients
        if not any(o != name and o.startswith(_LESS_EXACT.get(name, ())) for o in ingredients)
    )
    return Meaning(tuple(kept), _once(name for meaning in meanings for name in meaning.classes))


def _codes_in(release: "Release", ingredient: str) -> tuple[str, int] | None:
    """An ingredient's codes. A release of another year may list it under one of its other names."""
    if codes := release.codes_of(key_of(ingredient)):
        return codes
    keys = (key for key, meaning in built_in().names.items() if meaning == ((ingredient,), ()))
    found = set(filter(None, map(release.codes_of, keys)))
    return found.pop() if len(found) == 1 else None


def _is_strength(words: list[str], index: int) -> bool:
    return words[index].isdigit() and words[index + 1 : index + 2] in (["mg"], ["g"], ["gm"])


def _as_built_in(ingredient: str) -> str:
    """The table's spelling of a vocabulary's ingredient, so that both give one name and class."""
    meaning = built_in().names.get(key_of(ingredient))
    return meaning.ingredients[0] if meaning and len(meaning.ingredients) == 1 else ingredient


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
