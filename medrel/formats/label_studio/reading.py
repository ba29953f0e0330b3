"""Label Studio's tasks as notes: what people submitted, or the predictions of a file to import."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats.assembly import assemble
from medrel.formats.json_detection import ANNOTATION_KEYS, is_export, is_minimal_export
from medrel.formats.json_lines import read_objects_or_array
from medrel.formats.label_studio.config import TEXT
from medrel.formats.label_studio.results import Extras, Result, annotations_of
from medrel.formats.origin import OWN_KEY, is_stamp, origin_of
from medrel.formats.records import from_record
from medrel.formats.report import Report
from medrel.formats.source import SourceFiles
from medrel.formats.validation import Id, Shape, plain_meta, validate

_QUOTES_TRIED = 20


class _Answer(Shape):
    result: list[Result] | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


class _Meta(Shape):
    extras: Extras = Field(default_factory=Extras, validation_alias=OWN_KEY)


class _Task(Shape):
    id: Id | None = None
    data: dict[str, Any]
    annotations: list[_Answer] | None = Field(None, validation_alias=AliasChoices(*ANNOTATION_KEYS))
    meta: _Meta | None = None


class _Predictions(Shape):
    predictions: list[_Answer] | None = None


def stamps(source: SourceFiles, file: Path) -> Iterator[tuple[Any, str]]:
    for record, where in read_objects_or_array(file, source.name(file)):
        if isinstance(data := record.get("data"), dict):
            yield data.get(OWN_KEY), where


def read(source: SourceFiles, file: Path) -> Iterator[Document]:
    """The notes in a file of tasks.

    A task that nobody submitted is left out, so that a model's guesses never pass for gold.
    """
    name, report, found = source.name(file), source.report, 0
    records = list(read_objects_or_array(file, name))
    exported = any(is_export(record) for record, _ in records)
    for number, (record, where) in enumerate(records, start=1):
        if is_minimal_export(record):
            raise MedrelError(
                f"{name} is Label Studio's JSON-MIN export, which has no relations. Export as JSON."
            )
        task = validate(_Task, record, where)
        where = where if task.id is None else f"{name}, task {task.id}"
        if exported:
            answer = _submitted(task, where, report)
        else:
            report.count("tasks to import (their predictions were read, uncorrected)", where)
            answer = (validate(_Predictions, record, where).predictions or [_Answer()])[-1]
        if answer is not None:
            found += 1
            note_id = source.numbered_id(file, number) if task.id is None else task.id
            yield _document(task, answer.result or [], note_id, where, report)
    if records and not found:
        raise MedrelError(f"{name}: none of its tasks has been submitted in Label Studio.")


def _submitted(task: _Task, where: str, report: Report) -> _Answer | None:
    """The annotation that is marked as ground truth, or else the latest."""
    answers = [answer for answer in task.annotations or () if not answer.was_cancelled]
    if not answers:
        report.count("tasks that nobody submitted, or that were skipped (not read)", where)
        return None
    report.count("further annotations of a task (the latest was read)", where, len(answers) - 1)
    return max(reversed(answers), key=lambda a: (bool(a.ground_truth), a.updated_at or ""))


def _document(
    task: _Task, results: list[Result], note_id: str, where: str, report: Report
) -> Document:
    data = dict(task.data)
    text = data.pop(_text_key(data, results, where))
    if data.get("id") is not None:
        note_id = data["id"]
    # A task's data has no annotations of ours, so keys of those names are the user's.
    theirs = {key: data.pop(key) for key in ("entities", "relations", TEXT) if key in data}
    note = from_record(data | {"id": note_id, "text": text}, f"{where}, data")
    stamp = data.get(OWN_KEY)
    schema = origin_of([(stamp, where)]).schema if is_stamp(stamp) else None
    extras = (task.meta or _Meta()).extras
    mentions, links = annotations_of(results, extras, schema, where, report)
    document = assemble(note.id, note.text, mentions, links, where, report)
    if nuls := set(extras.nuls):
        text = "".join("\0" if c == " " and n in nuls else c for n, c in enumerate(text))
    return replace(document, text=text, meta={**note.meta, **plain_meta(theirs, where)})


def _text_key(data: Mapping[str, Any], results: list[Result], where: str) -> str:
    """The key that holds the note. An export does not say which its config showed."""
    keys = [key for key, value in data.items() if isinstance(value, str) and key != "id"]
    quotes = [r.value.text for r in results if r.value and isinstance(r.value.text, str)]
    if len(keys) > 1 and quotes and not is_stamp(data.get(OWN_KEY)):
        held = {key: sum(quote in data[key] for quote in quotes[:_QUOTES_TRIED]) for key in keys}
        most = max(held.values())
        keys = [key for key in keys if held[key] == most]
    for name in (TEXT, *(result.to_name for result in results)):
        if name in keys:
            return name
    if not keys:
        raise MedrelError(f"{where} has no text in its data.")
    if len(keys) > 1 and quotes:
        raise MedrelError(f"{where}: its note could be {' or '.join(keys)}. Name it `text`.")
    return max(keys, key=lambda key: len(data[key]))
