"""Reading a file that has one JSON object on each line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from medrel.errors import MedrelError
from medrel.formats.source import beginning
from medrel.formats.validation import parse_json

SUFFIXES = (".jsonl", ".ndjson")


class Line(NamedTuple):
    """A line that is not blank."""

    number: int
    text: str
    record: dict[str, Any] | None
    problem: str | None
    """Why it has no record, worded to follow "line 3". It quotes nothing."""


def json_lines(lines: Iterable[str], decoder: json.JSONDecoder | None = None) -> Iterator[Line]:
    """Each line's object, or why it has none. Joined files may have several byte-order marks."""
    decoder = decoder or json.JSONDecoder()
    for number, line in enumerate(lines, start=1):
        line = line.removeprefix("\ufeff").rstrip()
        if not line:
            continue
        record = problem = None
        if "\x00" in line:
            problem = "is not UTF-8 text. Save the file as UTF-8"
        elif not line.lstrip().startswith("{") or not line.endswith("}"):
            problem = (
                "is not one whole JSON object. JSONL has a note on each line, with no brackets, "
                "commas or comments around them"
            )
        else:
            try:
                record = parse_json(line, "", decoder)
            except MedrelError as error:
                problem = str(error).strip(" .")
        yield Line(number, line, record, problem)


def read_objects(file: Path, name: str) -> Iterator[tuple[dict[str, Any], str]]:
    """A UTF-8 file's objects, each with its place for messages. A bad line is an error."""
    # Bytes that are not UTF-8 are kept apart, to be refused with their line and field.
    with file.open(encoding="utf-8", errors="surrogateescape") as lines:
        for line in json_lines(lines):
            where = f"{name}, line {line.number}"
            if line.record is None:
                raise MedrelError(f"{where} {line.problem}.")
            yield line.record, where


def read_objects_or_array(file: Path, name: str) -> Iterator[tuple[dict[str, Any], str]]:
    """`read_objects` for other tools' files, which may be one JSON value. That is read whole."""
    with file.open("rb") as stream:
        on_lines = stream.readline().rstrip().endswith(b"}")
    if not beginning(file).startswith(b"[") and (on_lines or file.suffix.lower() in SUFFIXES):
        yield from read_objects(file, name)
        return
    content = parse_json(file.read_bytes(), name)
    for number, record in enumerate(content if isinstance(content, list) else [content], start=1):
        if not isinstance(record, dict):
            raise MedrelError(f"{name}, item {number}: expected an object.")
        yield record, f"{name}, item {number}"
