"""Finding a challenge's train and test parts as its organisers ship them, packed or not."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from data_builders.corpus import Notes
from data_builders.folders import describe_contents, leads_down, read_notes, visible
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import is_hidden, note_id_of
from medrel.formats.archives import is_archive, unpacked
from medrel.schema import Schema

logger = logging.getLogger(__name__)

_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_DEEPEST_ARCHIVE = 3
_PART_WORDS = {
    part: re.compile(rf"(?<![a-z])({words})(set|data)?(?![a-z])")
    for part, words in {
        "train": "train|training",
        "validation": "dev|val|valid|validation",
        "test": "test|testing",
    }.items()
}

Group = tuple[str | None, PurePath]
"""A part, if a name gives one, and the path to that name within the source."""


@dataclass(frozen=True)
class Shipment:
    format: str
    schema: Schema
    annotation_suffix: str
    texts: str
    """A glob for the notes, from the folder of their annotation files."""
    training_name: str
    test_names: tuple[str, ...]
    """The organisers' names for the parts, in lower case and without an archive's suffix."""
    expected: str


def read_shipment(source: Path, shipment: Shipment) -> Notes:
    groups: dict[Group, list[Document]] = defaultdict(list)
    with unpacked(source) as root:
        if not root.is_dir():
            raise MedrelError(
                f"{source} is not a folder or an archive. Looked for {shipment.expected}."
            )
        search = f"Looked for {shipment.expected}; found {describe_contents(root)}"
        for folder, inner in _folders(root, PurePath()):
            if notes := _annotated_notes(folder, source / inner, shipment):
                groups[_group_of(inner, source, shipment)] += notes
    parts = _merge(_gold_groups(groups))
    if "train" not in parts:
        only = f", which gave only a {' and a '.join(parts)} part" if parts else ""
        raise MedrelError(f"no annotated training notes in {source}. {search}{only}.")
    _check_labels(parts["train"], source, shipment.schema)
    if "test" not in parts:
        logger.warning("No annotated test notes in %s. %s.", source, search)
    return parts


def _folders(folder: Path, inner: PurePath, depth: int = 0) -> Iterator[tuple[Path, PurePath]]:
    """Every folder, also within archives, with its path inside the source."""
    yield folder, inner
    for path in visible(folder):
        if leads_down(path):
            yield from _folders(path, inner / path.name, depth)
        elif _ARCHIVE_SUFFIX.search(path.name) and is_archive(path) and depth < _DEEPEST_ARCHIVE:
            with unpacked(path) as contents:
                yield from _folders(contents, inner / path.name, depth + 1)


def _annotated_notes(folder: Path, shown: Path, shipment: Shipment) -> list[Document]:
    """The notes whose annotation files are in this very folder. Text alone is never gold."""
    suffix = shipment.annotation_suffix
    names = {p.name[: -len(suffix)] for p in visible(folder) if p.name.lower().endswith(suffix)}
    if not names:
        return []
    texts = (path for path in folder.glob(shipment.texts) if not is_hidden(path.name))
    if bare := sorted({path.name.removesuffix(".txt") for path in texts} - names):
        logger.warning(
            "Left out %d notes that have no %s file in %s (the first is %s).",
            *(len(bare), suffix, shown, bare[0]),
        )
    ids = set(map(note_id_of, names))
    return [note for note in read_notes(folder, shown, shipment.format) if note.id in ids]


def _group_of(inner: PurePath, source: Path, shipment: Shipment) -> Group:
    """The innermost name that tells a part decides, since outer ones may be the user's."""
    for path in (inner, *inner.parents):
        name = _bare_name(path)
        named = [part for part, words in _PART_WORDS.items() if words.search(name)]
        if len(named) == 1:
            return named[0], path
        if name == shipment.training_name:
            # The corpus's own name may also wrap the contents of its test archive.
            in_test = _PART_WORDS["test"].search(_bare_name(path.parent))
            if not in_test or _PART_WORDS["train"].search(_bare_name(path.parent)):
                return "train", path
    # The source itself may be called anything, so only the organisers' names count there.
    return ("test" if _bare_name(source.resolve()) in shipment.test_names else None), inner


def _bare_name(path: PurePath) -> str:
    return _ARCHIVE_SUFFIX.sub("", path.name.lower())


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


def _merge(groups: dict[Group, list[Document]]) -> Notes:
    """Each note once, although an archive often lies beside its unpacked copy."""
    parts: dict[str, dict[str, tuple[PurePath, Document]]] = defaultdict(dict)
    for (part, path), notes in groups.items():
        for note in notes:
            first_path, first = parts[part or "train"].setdefault(note.id, (path, note))
            if first != note:
                raise MedrelError(
                    f"{first_path} and {path} hold different versions of note {note.id}. "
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
