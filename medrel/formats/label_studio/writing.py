"""Notes as Label Studio's tasks, with their annotations as predictions to correct."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from medrel.document import Document, Entity
from medrel.files import atomic_file, atomic_folder, create_file
from medrel.formats.label_studio.config import (
    LABELS,
    SAME_MENTION,
    TEXT,
    control_name,
    labelling_config,
)
from medrel.formats.origin import OWN_KEY, Origin
from medrel.formats.records import to_record
from medrel.formats.report import Report

TASKS, CONFIG = "tasks.json", "config.xml"


def write(documents: Iterable[Document], dest: Path, report: Report, origin: Origin) -> None:
    with atomic_folder(dest) as folder:
        with atomic_file(folder / TASKS) as file:

            def written() -> Iterator[Document]:
                for number, document in enumerate(documents):
                    file.write((",\n" if number else "") + json.dumps(_task(document, origin)))
                    yield document

            file.write("[\n")
            schema = origin.schema_with(written())
            file.write("\n]\n")
        create_file(folder / CONFIG, labelling_config(schema))


def _task(document: Document, origin: Origin) -> dict[str, Any]:
    ids = {entity.id: entity.id for entity in document.entities}
    if not all(re.fullmatch(r"\w+", name, re.ASCII) for name in ids):
        ids = {name: f"T{number}" for number, name in enumerate(ids, start=1)}
    record = to_record(document, origin)
    data = {key: value for key, value in record.items() if key not in ("entities", "relations")}
    # A browser drops NUL, which would shift every later offset, and PostgreSQL refuses it.
    text = data[TEXT] = document.text.replace("\0", " ")
    results = [r for entity in document.entities for r in _regions(text, entity, ids[entity.id])]
    # The editor keeps one relation for each ordered pair, so that one has all their labels.
    labels: dict[tuple[str, str], list[str]] = defaultdict(list)
    for relation in document.relations:
        labels[ids[relation.head], ids[relation.tail]].append(relation.type)
    results += [_relation(*pair, names) for pair, names in labels.items()]
    extras = {
        "nuls": [found.start() for found in re.finditer("\0", document.text)],
        "mismatched": [ids[entity.id] for entity in document.entities if entity.mismatched],
        "relations": [
            stated | {"head": ids[r.head], "tail": ids[r.tail]}
            for r, stated in zip(document.relations, record["relations"], strict=True)
            if r.score is not None or r.reversed
        ],
    }
    return {
        "data": data,
        "predictions": [{"model_version": "medrel", "result": results}],
        "meta": {OWN_KEY: {name: value for name, value in extras.items() if value}},
    }


def _regions(text: str, entity: Entity, name: str) -> Iterator[dict[str, Any]]:
    """A mention's fragments. The first has its id and its attributes."""
    for number, (start, end) in enumerate(entity.spans):
        region = f"{name}-{number}" if number else name
        place = {"start": int(start), "end": int(end), "text": text[start:end]}
        yield _result(region, LABELS, "labels", place, entity.type, entity.score)
        if number:
            yield _relation(region, name, [SAME_MENTION])
            continue
        for attribute, value in entity.attributes.items():
            score = entity.attribute_scores.get(attribute)
            yield _result(region, control_name(attribute), "choices", place, value, score)


def _result(
    region: str, control: str, kind: str, place: Mapping[str, Any], value: str, score: float | None
) -> dict[str, Any]:
    result = {"id": region, "from_name": control, "to_name": TEXT, "type": kind}
    scored = {} if score is None else {"score": float(score)}
    return {**result, "value": {**place, kind: [value]}, **scored}


def _relation(head: str, tail: str, labels: list[str]) -> dict[str, Any]:
    ends = {"from_id": head, "to_id": tail}
    return {"type": "relation", **ends, "direction": "right", "labels": labels}
