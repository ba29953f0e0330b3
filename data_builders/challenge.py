"""Finding a challenge's train and test parts as its organisers ship them, packed or not."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePath

from data_builders.corpus import Notes
from data_builders.folders import describe_contents, is_archive, visible
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats import read_documents
from medrel.formats.archives import unpacked
from medrel.schema import Schema

logger = logging.getLogger(__name__)

_DEEPEST_ARCHIVE = 3
_PART_WORDS = {
    "train": r"train(ing)?",
    "validation": r"dev|val(id(ation)?)?",
    "test": r"test(ing|set|data)?",
}


@dataclass(frozen=True)
class Shipment:
    format: str
    schema: Schema
    annotated_set: Callable[[Path], Path | None]
    """The folder to read, given a file that holds annotations; None for any other file."""
    training_name: str
    """A pattern for the organisers' name of the training part."""
    test_names: tuple[str, ...]
    expected: str


def read_shipment(source: Path, shipment: Shipment) -> Notes:
    if source.is_file() and not is_archive(source):
        raise MedrelError(f"{source} is not a folder or an archive; looked for {shipment.expected}")
    groups: dict[tuple[str | None, PurePath], list[Document]] = defaultdict(list)
    with ExitStack() as archives:
        root = archives.enter_context(unpacked(source))
        found = describe_contents(root)
        for folder, shown in _annotated_sets(root, PurePath(), shipment, archives, 0):
            groups[_part_of(shown, source, shipment)] += read_documents(folder, shipment.format)
    parts = _merge(_gold_groups(groups))
    if not parts.get("train"):
        only = f", which gave only a {' and a '.join(parts)} part" if parts else ""
        raise MedrelError(
            f"no annotated training notes in {source}. Looked for {shipment.expected}, "
            f"unpacked or as archives; found {found}{only}."
        )
    _check_labels(parts["train"], source, shipment.schema)
    if "test" not in parts:
        logger.warning(
            "No annotated test notes in %s. Looked for %s; found %s.",
            source,
            shipment.expected,
            found,
        )
    return parts


def _annotated_sets(
    folder: Path, shown: PurePath, shipment: Shipment, archives: ExitStack, depth: int
) -> Iterator[tuple[Path, PurePath]]:
    """Each folder of annotated notes, with its path as the user would see it."""
    entries = visible(folder)
    if annotated := next(filter(None, map(shipment.annotated_set, entries)), None):
        yield annotated, shown if annotated == folder else shown.parent
    for path in entries:
        if path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from _annotated_sets(path, shown / path.name, shipment, archives, depth)
        elif is_archive(path) and depth < _DEEPEST_ARCHIVE:
            inside = archives.enter_context(unpacked(path))
            yield from _annotated_sets(inside, shown / path.name, shipment, archives, depth + 1)


def _part_of(shown: PurePath, source: Path, shipment: Shipment) -> tuple[str | None, PurePath]:
    """The part that the innermost telling name indicates, and the path to that name."""
    for path in (shown, *shown.parents):
        name = _bare_name(path)
        named = [
            p for p, word in _PART_WORDS.items() if re.search(rf"(?<![a-z])({word})(?![a-z])", name)
        ]
        if len(named) == 1:
            return named[0], path
        # The same name may wrap a test part, as in made_test_data.zip/MADE-1.0.
        if (
            re.match(shipment.training_name, name)
            and _bare_name(path.parent) not in shipment.test_names
        ):
            return "train", path
    # The user chose the source's own name, so only the organisers' names count there.
    return ("test" if _bare_name(source) in shipment.test_names else None), shown


def _bare_name(path: PurePath) -> str:
    return re.sub(r"\.(zip|tgz|tar(\.\w+)?)$", "", path.name.lower())


def _gold_groups(
    groups: dict[tuple[str | None, PurePath], list[Document]],
) -> Iterator[tuple[str, PurePath, list[Document]]]:
    """Leave out the inputs to the challenge's tasks, and folders that are no part of it."""
    linked = {key for key, notes in groups.items() if any(note.relations for note in notes)}
    named_train = any(part == "train" for part, _ in groups)
    for (part, path), notes in groups.items():
        task_input = re.search(r"task[^a-z]*\d", path.name.lower()) or part == "test"
        if task_input and linked and (part, path) not in linked:
            logger.warning("Left out %s: it has no relations, so it is not the gold.", path)
        elif part is None and named_train:
            logger.warning("Left out %s: its name says neither train nor test.", path)
        else:
            yield part or "train", path, notes


def _merge(groups: Iterator[tuple[str, PurePath, list[Document]]]) -> Notes:
    """Each note once, although an archive often lies beside its unpacked copy."""
    parts: dict[str, dict[str, tuple[PurePath, Document]]] = defaultdict(dict)
    for part, path, notes in groups:
        for note in notes:
            first_path, first = parts[part].setdefault(note.id, (path, note))
            if first != note:
                raise MedrelError(
                    f"{first_path} and {path} hold different versions of {part} note {note.id}. "
                    "Move one of them out of --data_dir."
                )
    return {part: [note for _, note in notes.values()] for part, notes in parts.items()}


def _check_labels(notes: list[Document], source: Path, schema: Schema) -> None:
    types = {entity.type for note in notes for entity in note.entities}
    relations = {relation.type for note in notes for relation in note.relations}
    for found, known in ((types, schema.entity_types), (relations, schema.relation_names)):
        if found and found.isdisjoint(known):
            raise MedrelError(
                f"{source} is not {schema.name}. Looked for the types {', '.join(known)}; found "
                f"{', '.join(sorted(found))}. Use --dataset brat or bioc for another corpus."
            )
