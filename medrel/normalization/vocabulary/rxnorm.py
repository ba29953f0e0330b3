"""RxNorm's RRF files, in the prescribable or the full release."""

from collections.abc import Iterator

from medrel.errors import MedrelError
from medrel.normalization.vocabulary.concepts import TYPES, Concept, Concepts
from medrel.normalization.vocabulary.download import Download

_SYNONYM_TYPES = {"SY", "TMSY", "PSN"}
_KINDS = {
    **dict.fromkeys(("tradename_of", "has_tradename"), "brand"),
    **dict.fromkeys(("form_of", "has_form"), "form"),
    **dict.fromkeys(("has_part", "part_of"), "part"),
    **dict.fromkeys(("has_ingredient", "ingredient_of"), "ingredient"),
    **dict.fromkeys(("consists_of", "constitutes"), "component"),
    **dict.fromkeys(("contains", "contained_in"), "pack"),
}


def read_rxnorm(download: Download) -> Concepts:
    """RxNorm's own current concepts. The full release's other sources can be proprietary."""
    concepts = Concepts()
    for row in _rows(download, download.concepts, 18):
        rxcui, source, term_type, name, suppress = row[0], row[11], row[12], row[14], row[16]
        if source == "RXNORM" and suppress in ("N", ""):
            if term_type in TYPES:
                concepts.by_id[rxcui] = Concept(term_type, name, rxcui)
            elif term_type in _SYNONYM_TYPES:
                concepts.synonyms.append((rxcui, name))
    for row in _rows(download, download.relations, 16):
        kind, source, suppress = _KINDS.get(row[7]), row[10], row[14]
        if kind and source == "RXNORM" and suppress in ("N", "") and row[2] == row[6] == "CUI":
            concepts.link(kind, row[4], row[0])
    return concepts


def _rows(download: Download, name: str, width: int) -> Iterator[list[str]]:
    with download.open(name) as file:
        for number, line in enumerate(file, 1):
            row = line.split("|")
            if len(row) >= width:
                yield row
            elif line.strip():
                raise MedrelError(
                    f"{name} in {download.root}, line {number}: it has {len(row)} of RxNorm's "
                    f"{width} fields. Download the release again."
                )
