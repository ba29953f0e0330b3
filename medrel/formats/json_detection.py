"""Telling which tool wrote a JSON file, from the records that it begins with."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from medrel.formats.names import Format
from medrel.formats.origin import OWN_KEY, is_stamp

ANNOTATION_KEYS = ("annotations", "completions")
"""Where a Label Studio task has what people submitted, now and in early releases."""
DOCCANO_SPAN_KEYS = ("entities", "label", "labels", "annotations")

_FIRST_READ, _LONGEST_READ = 1 << 16, 1 << 28
_RECORDS_TRIED = 1000
_BETWEEN_RECORDS = re.compile(r"[\s\[,\ufeff]*")


def format_of_records(file: Path) -> Format | None:
    """By the first record that tells. Notes with no annotations look alike in several formats."""
    fallback: Format | None = None
    for record in first_records(file):
        entities = record.get("entities")
        first = _first_of(entities)
        is_stamped = entities is not None and is_stamp(record.get(OWN_KEY))
        if is_stamped or (isinstance(first, dict) and "spans" in first):
            return "jsonl"
        if entities == [] and "id" in record and "_input_hash" not in record:
            fallback = "jsonl"  # Its other keys may be `meta` in any shape.
        elif _is_label_studio(record):
            return "label-studio"
        elif _is_prodigy(record):
            return "prodigy"
        elif _is_doccano(record):
            return "doccano"
        elif isinstance(record.get("passages"), list) and "text" not in record:
            return "bioc"
    return fallback


def first_records(file: Path) -> Iterator[dict[str, Any]]:
    """The objects that a file begins with, whether they are in an array or on lines."""
    return islice(_records(file), _RECORDS_TRIED)


def is_export(task: Mapping[str, Any]) -> bool:
    """Whether a task has been through Label Studio, and is not one to import."""
    return any(key in task for key in ANNOTATION_KEYS)


def is_minimal_export(record: Mapping[str, Any]) -> bool:
    return record.keys() >= {"annotation_id", "annotator", "lead_time"}


def _is_label_studio(record: Mapping[str, Any]) -> bool:
    answers = (record.get(key) for key in (*ANNOTATION_KEYS, "predictions"))
    is_task = isinstance(record.get("data"), dict) and any(isinstance(a, list) for a in answers)
    return is_task or is_minimal_export(record)


def _is_prodigy(record: Mapping[str, Any]) -> bool:
    span = _first_of(record.get("spans"))
    if isinstance(span, dict):
        return span.keys() >= {"start", "end", "label"}
    return "_input_hash" in record and "spans" in record


def _is_doccano(record: Mapping[str, Any]) -> bool:
    for key in DOCCANO_SPAN_KEYS:
        match _first_of(record.get(key)):
            case {"start_offset": int()} | [int(), int(), str()]:
                return True
    return isinstance(record.get("Comments"), list) and "label" in record


def _first_of(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else None


def _records(file: Path) -> Iterator[dict[str, Any]]:
    """Read more of the file only while the next object is cut short."""
    decoder, offset, size = json.JSONDecoder(strict=False), 0, _FIRST_READ
    while size <= _LONGEST_READ:
        with file.open("rb") as stream:
            content = stream.read(size)
        text = content.decode(json.detect_encoding(content), "replace")
        try:
            while text.startswith("{", start := _BETWEEN_RECORDS.match(text, offset).end()):  # type: ignore[union-attr]
                record, offset = decoder.raw_decode(text, start)
                yield record
        except json.JSONDecodeError as error:
            if error.pos < len(text) - 16 and not error.msg.startswith("Unterminated"):
                return
        except (ValueError, RecursionError):
            return
        if len(content) < size or (start < len(text) and text[start] != "{"):
            return
        size <<= 3
