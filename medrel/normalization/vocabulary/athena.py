"""The OMOP vocabulary files that OHDSI's Athena gives out."""

import csv
from collections.abc import Iterator
from operator import itemgetter

from medrel.errors import MedrelError
from medrel.normalization.vocabulary.concepts import INGREDIENT, Concept, Concepts
from medrel.normalization.vocabulary.download import Download

_TYPES = {
    "Ingredient": INGREDIENT,
    "Precise Ingredient": "PIN",
    "Multiple Ingredients": "MIN",
    "Brand Name": "BN",
    "Clinical Drug Comp": "SCDC",
    "Clinical Drug Form": "SCDF",
    "Clinical Drug": "SCD",
    "Branded Drug Comp": "SBDC",
    "Branded Drug Form": "SBDF",
    "Branded Drug": "SBD",
    "Clinical Pack": "GPCK",
    "Branded Pack": "BPCK",
}
_KINDS = {
    **dict.fromkeys(("Brand name of", "Has brand name", "Tradename of", "Has tradename"), "brand"),
    **dict.fromkeys(("Form of", "Has form"), "form"),
    **dict.fromkeys(("Has part", "Part of", "Maps to"), "part"),
    **dict.fromkeys(("RxNorm has ing", "RxNorm ing of"), "ingredient"),
    **dict.fromkeys(("Consists of", "Constitutes"), "component"),
    **dict.fromkeys(("Contains", "Contained in"), "pack"),
}
_CONCEPT = (
    *("concept_id", "concept_name", "vocabulary_id", "concept_class_id"),
    *("standard_concept", "concept_code", "invalid_reason"),
)
_RELATIONSHIP = ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason")
_NULLS = ("", "NULL", r"\N")


def read_athena(download: Download) -> Concepts:
    """RxNorm's valid concepts, and the ingredients and brands of RxNorm Extension."""
    concepts = Concepts()
    by_id = concepts.by_id
    for row in _rows(download, download.concepts, _CONCEPT):
        id_, name, vocabulary, concept_class, standard, code, invalid = row
        term_type = _TYPES.get(concept_class)
        in_rxnorm = vocabulary == "RxNorm"
        extends = vocabulary == "RxNorm Extension" and term_type in (INGREDIENT, "BN")
        if term_type and invalid in _NULLS and (in_rxnorm or extends):
            concept_id = int(id_) if standard == "S" and id_.isdecimal() else 0
            by_id[id_] = Concept(term_type, name, code if in_rxnorm else "", concept_id)
    for one, other, relationship, invalid in _rows(download, download.relations, _RELATIONSHIP):
        if one not in by_id or other not in by_id or invalid not in _NULLS:
            continue
        source, target = by_id[one], by_id[other]
        if relationship == "Maps to" and source.type == target.type == INGREDIENT:
            by_id[one] = source._replace(concept_id=source.concept_id or target.concept_id)
        elif relationship in _KINDS:
            concepts.link(_KINDS[relationship], one, other)
    if download.synonyms:
        rows = _rows(download, download.synonyms, ("concept_id", "concept_synonym_name"))
        concepts.synonyms = [(id_, name) for id_, name in rows if id_ in by_id]
    return concepts


def _rows(download: Download, name: str, columns: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The rows of one of Athena's tables.

    Athena writes tabs and no quoting; a database's export of the same table, commas.
    """
    with download.open(name) as file:
        first = file.readline()
        dialect = _Athena if "\t" in first else csv.excel
        header = [cell.strip().lower() for cell in next(csv.reader([first], dialect), [])]
        if missing := [column for column in columns if column not in header]:
            raise MedrelError(f"{name} in {download.root} has no column {missing[0]}.")
        pick = itemgetter(*map(header.index, columns))
        for number, row in enumerate(csv.reader(file, dialect), 2):
            # Editors trim the tab before an empty last cell.
            if len(row) == len(header) - 1:
                row.append("")
            if len(row) >= len(header):
                yield pick(row)
            elif any(row):
                raise MedrelError(
                    f"{name} in {download.root}, line {number}: it has {len(row)} of "
                    f"{len(header)} fields. Download the vocabulary again."
                )


class _Athena(csv.excel_tab):
    quoting = csv.QUOTE_NONE
