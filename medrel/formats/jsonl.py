"""medrel's own format: one note per line, as JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from medrel.document import Document
from medrel.files import atomic_file
from medrel.formats.assembly import CONTRADICTING
from medrel.formats.json_lines import SUFFIXES, read_objects
from medrel.formats.origin import Origin
from medrel.formats.records import from_record, to_record, unknown_keys
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles

__all__ = ["SUFFIXES", "from_record", "read", "to_record", "write", "write_records"]


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    source.report.count("empty files", source.name(file), not file.stat().st_size)
    for record, where in read_objects(file, source.name(file)):
        document = from_record(record, where)
        source.report.count("keys that are not medrel's (not kept)", where, unknown_keys(record))
        source.report.flag(CONTRADICTING, where, [e.id for e in document.entities if e.mismatched])
        yield document


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    write_records((to_record(document, origin) for document in documents), dest)


def write_records(records: Iterable[Mapping[str, Any]], dest: Path) -> None:
    with atomic_file(dest) as file:
        # Escaped to ASCII, because many tools also break lines at U+2028 and U+0085.
        file.writelines(json.dumps(record) + "\n" for record in records)
