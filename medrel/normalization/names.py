"""From a drug's name as a note writes it to its ingredients, classes and codes."""

from collections.abc import Sequence
from dataclasses import dataclass

from medrel.files import StrPath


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
    """Look up drug names. `vocabulary` lists RxNorm or Athena downloads and CSVs of local names."""

    def __init__(self, vocabulary: Sequence[StrPath] = ()) -> None:
        self._vocabulary = tuple(vocabulary)

    def __call__(self, mention: str) -> DrugName:
        return DrugName()
