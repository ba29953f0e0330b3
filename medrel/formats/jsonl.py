"""medrel's own format: one note per line, as JSON."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import atomic_file
from medrel.formats.assembly import CONTRADICTING
from medrel.formats.json_lines import read_objects
from medrel.formats.names import all_formats
from medrel.formats.origin import OWN_KEY, Origin
from medrel.formats.records import from_record, to_record, unknown_keys
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles

_ANNOTATION_KEY = re.compile(r"tag|label|span|annot|entit|mention|(?:\b|_)ner", re.IGNORECASE)


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    source.report.count("empty files", source.name(file), not file.stat().st_size)
    for record, where in read_objects(file, source.name(file)):
        if problem := _sign_of_another_format(record):
            raise MedrelError(
                f"{where} is in no known format: {problem}. medrel reads {all_formats()}."
            )
        source.report.count("notes without the key `entities`", where, "entities" not in record)
        document = from_record(record, where)
        source.report.count("keys that are not medrel's (not kept)", where, unknown_keys(record))
        source.report.flag(CONTRADICTING, where, [e.id for e in document.entities if e.mismatched])
        yield document


def stamps(source: SourceFiles, file: Path) -> Iterator[tuple[Any, str]]:
    for record, where in read_objects(file, source.name(file)):
        yield record.get(OWN_KEY), where


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    write_records((to_record(document, origin) for document in documents), dest)


def write_records(records: Iterable[Mapping[str, Any]], dest: Path) -> None:
    with atomic_file(dest) as file:
        # Escaped to ASCII, because many tools also break lines at U+2028 and U+0085.
        file.writelines(json.dumps(record) + "\n" for record in records)


def _sign_of_another_format(record: Mapping[str, Any]) -> str | None:
    """Why a record seems to be another tool's, if it does.

    Another tool's annotations must not be taken for the `meta` of a note with no mentions.
    """
    if missing := [key for key in ("id", "text") if key not in record]:
        return f"it has no `{missing[0]}`"
    entities = record.get("entities")
    if isinstance(entities, list):
        is_ours = not entities or (isinstance(entities[0], dict) and "spans" in entities[0])
        return None if is_ours else "its first entity has no `spans`"
    pending = [item for item in record.items() if item[0] not in ("entities", "relations", OWN_KEY)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{key}.{name}", inner) for name, inner in value.items()]
        elif (
            isinstance(value, list)
            and value
            and (isinstance(value[0], list | dict) or _ANNOTATION_KEY.search(key))
        ):
            return "it has no `entities`, but a list that may hold annotations"
    return None
