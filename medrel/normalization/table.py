"""The drug names that come with medrel."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).with_name("tables")
_NOT_IN_KEY = re.compile(r"[\W_]+")


class Meaning(NamedTuple):
    """What a name stands for. A class has no ingredients."""

    ingredients: tuple[str, ...]
    classes: tuple[str, ...] = ()
    """Classes beyond those of its ingredients."""


@dataclass(frozen=True)
class Table:
    """Names and what they stand for."""

    names: dict[str, Meaning]
    """By `key_of`."""
    classes: dict[str, tuple[str, ...]]
    """Each ingredient's classes."""


def folded(name: str) -> str:
    """A name in lower case, without accents, apostrophes or trademark signs."""
    name = name.lower().replace("'", "")
    if name.isascii():
        return name
    name = unicodedata.normalize("NFKD", re.sub("[’®™©]", "", name).replace("β", "beta"))
    return "".join(letter for letter in name if not unicodedata.combining(letter))


def key_of(name: str) -> str:
    """A name's letters and digits, so that `Solu-Medrol` and `solumedrol` are the same."""
    return _NOT_IN_KEY.sub("", folded(name))


@cache
def built_in() -> Table:
    """Read the tables. A word for both an ingredient and a class is the ingredient."""
    names: dict[str, Meaning] = {}
    classes: dict[str, tuple[str, ...]] = {}
    class_names: dict[str, Meaning] = {}
    for heading, name, others in entries("ingredients.txt"):
        if name:
            classes[name] = heading
            meaning = names[key_of(name)] = Meaning((name,))
        else:
            meaning = Meaning((), heading)
            class_names.setdefault(key_of(heading[0]), meaning)
        for other in others:
            names[other] = meaning
    for heading, name, others in entries("combinations.txt"):
        meaning = Meaning(tuple(name.split(" + ")), heading)
        for other in others:
            names[other] = meaning
    return Table(class_names | names, classes)


def entries(file_name: str) -> Iterator[tuple[tuple[str, ...], str, list[str]]]:
    """Each line's classes, its ingredients (empty for a heading) and its other names' keys."""
    heading: tuple[str, ...] = ()
    for line in (_FOLDER / file_name).read_text(encoding="utf-8").splitlines():
        if line and line[0] != "#":
            name, _, others = line.partition(" = ")
            if name[0] == "[":
                heading, name = tuple(filter(None, name[1:-1].split("; "))), ""
            yield heading, name, others.replace(" ", "").split(",") if others else []
