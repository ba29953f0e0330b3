"""Reading a challenge's gold notes from what its organisers ship, packed or not."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePath

from data_builders.corpus import Notes
from data_builders.parts import (
    Place,
    Search,
    bare_name,
    describe_contents,
    merge,
    note_names,
    read_place,
)
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import is_hidden
from medrel.formats.archives import unpacked
from medrel.schema import Schema

logger = logging.getLogger(__name__)

Group = tuple[str | None, PurePath]
"""A part, if a name gives one, and the path to that name within the source."""


@dataclass(frozen=True)
class Shipment:
    """How a challenge's files come. `expected` says so in words, for errors."""

    format: str
    schema: Schema
    texts: str
    """A glob for the notes, from the folder of their annotation files."""
    training_name: str
    test_names: tuple[str, ...]
    """The organisers' names for the parts, in lower case and without an archive's suffix."""
    expected: str


def read_shipment(source: Path, shipment: Shipment) -> Notes:
    groups: dict[Group, list[Document]] = defaultdict(list)
    # The source itself may be called anything, so only the organisers' names count there.
    unnamed = "test" if bare_name(source.resolve()) in shipment.test_names else None
    looking = Search(shipment.format, shipment.training_name, opens_every_archive=True)
    with unpacked(source) as root, looking.places(root) as places:
        if not root.is_dir():
            raise MedrelError(
                f"{source} is not a folder or an archive. Looked for {shipment.expected}."
            )
        search = f"Looked for {shipment.expected}; found {describe_contents(root)}"
        for place in (place for place in places if place.files):
            named = place.names[-1] if place.names else place
            if notes := read_place(place, source, shipment.format):
                groups[place.part or unnamed, named.location.inner] += notes
            _warn_of_bare_texts(place, source, shipment)
    gold = _gold_groups(groups).items()
    parts = merge(((part or "train", path, notes) for (part, path), notes in gold), shipment.format)
    if "train" not in parts:
        only = f", which gave only a {' and a '.join(parts)} part" if parts else ""
        raise MedrelError(f"no annotated training notes in {source}. {search}{only}.")
    _check_labels(parts["train"], source, shipment.schema)
    if "test" not in parts:
        logger.warning("No annotated test notes in %s. %s.", source, search)
    return parts


def _warn_of_bare_texts(place: Place, source: Path, shipment: Shipment) -> None:
    """Warn of texts that have no annotation file, since text alone is never gold."""
    folder, inner = place.location
    texts = {
        p.name.removesuffix(".txt") for p in folder.glob(shipment.texts) if not is_hidden(p.name)
    }
    if bare := sorted(texts - note_names(place, shipment.format)):
        logger.warning(
            "Left out %d notes that have no annotation file in %s (the first is %s).",
            *(len(bare), source / inner, bare[0]),
        )


def _gold_groups(groups: dict[Group, list[Document]]) -> dict[Group, list[Document]]:
    """Leave out the inputs to the challenge's tasks, and folders that are no part of it."""
    linked = {group for group, notes in groups.items() if any(note.relations for note in notes)}
    named_train = any(part == "train" for part, _ in groups)
    gold = {}
    for (part, path), notes in groups.items():
        may_be_input = part == "test" or re.search(r"tasks?[^a-z]?\d", path.name.lower())
        if may_be_input and linked and (part, path) not in linked:
            logger.warning("Left out %s: it has no relations, so it is not the gold.", path)
        elif part is None and named_train:
            logger.warning("Left out %s: its name says neither train nor test.", path)
        else:
            gold[part, path] = notes
    return gold


def _check_labels(notes: list[Document], source: Path, schema: Schema) -> None:
    types = {entity.type for note in notes for entity in note.entities}
    relations = {relation.type for note in notes for relation in note.relations}
    for found, known in ((types, schema.entity_types), (relations, schema.relation_names)):
        if found and found.isdisjoint(known):
            raise MedrelError(
                f"{source} is not {schema.name}. Looked for the types {', '.join(known)}; found "
                f"{', '.join(sorted(found))}. Use --dataset brat, bioc or jsonl for another corpus."
            )
