"""A release's names and codes, indexed once in the user's cache folder."""

import hashlib
import logging
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from medrel.errors import MedrelError, failing_as
from medrel.files import atomic_file
from medrel.normalization.table import key_of
from medrel.normalization.vocabulary.athena import read_athena
from medrel.normalization.vocabulary.concepts import INGREDIENT, Concept, Concepts
from medrel.normalization.vocabulary.download import Download
from medrel.normalization.vocabulary.rxnorm import read_rxnorm

logger = logging.getLogger(__name__)

_INDEX_VERSION = 1
_SEPARATOR = "\t"


class Release:
    """An RxNorm or Athena download. A pickled copy opens, or makes, its own machine's index."""

    def __init__(self, path: Path) -> None:
        download = Download.at(path)
        self._path = download.root
        digest = hashlib.sha256(download.fingerprint().encode()).hexdigest()[:32]
        index = user_cache_path("medrel") / "vocabulary" / f"{digest}-{_INDEX_VERSION}.sqlite"
        try:
            self._database = _open(index)
        except sqlite3.Error:  # not made yet, or damaged
            logger.warning("indexing %s, which is done once", path)
            content = _indexed(download)
            with (
                failing_as(f"cannot write the vocabulary's index into {index.parent}"),
                atomic_file(index, binary=True) as file,
            ):
                file.write(content)
            self._database = _open(index)

    def __reduce__(self) -> tuple[Any, ...]:
        return Release, (self._path,)

    def ingredients_of(self, key: str) -> list[str]:
        """The ingredients that a name stands for, if it is known and has one meaning."""
        row = self._database.execute(
            "SELECT ingredients FROM names WHERE key = ?", [key]
        ).fetchone()
        return row[0].split(_SEPARATOR) if row else []

    def codes_of(self, key: str) -> tuple[str, int] | None:
        """An ingredient's RXCUI and OMOP concept id, either of which may be empty."""
        query = "SELECT rxcui, concept_id FROM ingredients WHERE key = ?"
        return self._database.execute(query, [key]).fetchone()


def _open(index: Path) -> sqlite3.Connection:
    # Immutable, so that it needs no locks and serves threads and forked workers.
    address = f"{index.absolute().as_uri()}?mode=ro&immutable=1"
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    try:
        database.execute("SELECT 1 FROM names, ingredients LIMIT 1")
    except sqlite3.Error:
        database.close()
        raise
    return database


def _indexed(download: Download) -> bytes:
    concepts = (read_rxnorm if download.is_rxnorm else read_athena)(download)
    ingredients = [concept for concept in concepts.by_id.values() if concept.type == INGREDIENT]
    if not ingredients:
        raise MedrelError(
            f"{download.concepts} in {download.root} has no RxNorm ingredients."
            + ("" if download.is_rxnorm else " Select RxNorm when you download from Athena.")
        )
    # Of two with one name, RxNorm's own and then the standard one is written last, and stays.
    ingredients.sort(key=lambda concept: (bool(concept.rxcui), bool(concept.concept_id)))
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("""
            CREATE TABLE names (key TEXT PRIMARY KEY, ingredients TEXT) WITHOUT ROWID;
            CREATE TABLE ingredients (key TEXT PRIMARY KEY, rxcui TEXT, concept_id INTEGER)
                WITHOUT ROWID;
        """)
        database.executemany("INSERT INTO names VALUES (?, ?)", _names(concepts))
        database.executemany(
            "REPLACE INTO ingredients VALUES (?, ?, ?)",
            [(key_of(c.name), c.rxcui, c.concept_id) for c in ingredients],
        )
        database.commit()
        return database.serialize()


def _names(concepts: Concepts) -> list[tuple[str, str]]:
    """Each key with its ingredients. A name that means two things equally is left out."""
    best: dict[str, tuple[tuple[bool, bool], str]] = {}
    for id_, name in concepts.names():
        concept, key = concepts.by_id[id_], key_of(name)
        rank = concept.type == INGREDIENT and name == concept.name, bool(concept.rxcui)
        meaning = _joined(concepts.ingredients_of(id_))
        earlier = best.setdefault(key, (rank, meaning))
        if rank > earlier[0]:
            best[key] = rank, meaning
        elif rank == earlier[0] and meaning != earlier[1]:
            best[key] = rank, ""
    return sorted((key, meaning) for key, (_, meaning) in best.items() if key and meaning)


def _joined(ingredients: frozenset[Concept]) -> str:
    return _SEPARATOR.join(sorted({ingredient.name.lower() for ingredient in ingredients}))
