"""Reading your own corpus, whose parts lie side by side or which is all training data."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePath

from data_builders.corpus import Notes
from data_builders.parts import (
    Location,
    Name,
    Place,
    Search,
    describe_contents,
    merge,
    read_notes,
    read_place,
)
from medrel.errors import MedrelError
from medrel.formats import Origin, read_origin
from medrel.formats.archives import unpacked

logger = logging.getLogger(__name__)


def read_own_corpus(source: Path, format: str) -> tuple[Notes, Origin]:
    """The parts, and the schema and patient column that the training files state."""
    with unpacked(source) as root, Search(format).places(root) as places:
        if any(place.names for place in places):
            units = list(_units(_side_by_side(places, root, source)))
        else:
            units = [("train", Location(root, PurePath()), None)]
        found, origin = [], None
        for part, location, only in units:
            if only:
                notes = read_place(only, source, format)
            else:
                notes = read_notes(location, source, format)
            found.append((part, location.inner, notes))
            if part == "train" and origin is None:
                origin = read_origin(location.on_disk, format)
    parts = merge(found, format)
    if "train" not in parts:
        raise MedrelError(f"{source} has no {format} documents to train on")
    return parts, origin or Origin()


def _side_by_side(places: list[Place], root: Path, source: Path) -> list[Place]:
    """The places in the outermost parts. Other annotated files are left out, or refused."""
    named = (place.names[0].location.inner for place in places if place.names)
    first = min(named, key=lambda path: len(path.parts))
    home = first.parent
    if not all(place.location.inner.is_relative_to(home) for place in places):
        raise MedrelError(
            f"{home} in {source} has parts of its own, but is not alone there: found "
            f"{describe_contents(root)}. Give that folder itself as --data_dir."
        )
    kept = []
    others: dict[PurePath, None] = {}
    for place in places:
        if place.names and place.names[0].location.inner.parent == home:
            kept.append(place)
        else:
            others[PurePath(*place.location.inner.parts[: len(home.parts) + 1])] = None
    if not any(place.part == "train" for place in kept):
        raise MedrelError(
            f"looked in {source} for train/, to go with {first.name}; "
            f"found {describe_contents(root)}"
        )
    if others:
        shown = ", ".join(str(source / path) for path in list(others)[:3])
        logger.warning(
            "Left out the annotated files in %s%s: no name there says train, dev or test.",
            *(shown, f" and {len(others) - 3:,} more" * (len(others) > 3)),
        )
    return kept


def _units(places: list[Place]) -> Iterator[tuple[str, Location, Place | None]]:
    """What to read for each part: all that bears its name at once, unless it holds another part.

    Whole folders let a reader pair notes with annotations that lie apart from them. Where a
    folder must be read without those inside it, its place is given too.
    """
    by_name: dict[Name, list[Place]] = defaultdict(list)
    for place in places:
        _, agreeing = next(groupby(reversed(place.names), attrgetter("part")))
        by_name[list(agreeing)[-1]].append(place)
    within = Counter(path for p in places for path in (p.location.inner, *p.location.inner.parents))
    for (part, location), own in by_name.items():
        is_unpacked = all(p.location.on_disk.is_relative_to(location.on_disk) for p in own)
        if within[location.inner] == len(own) and is_unpacked:
            yield part, location, None
        else:
            yield from ((part, place.location, place) for place in own if place.files)
