"""A run's scores: their keys, their file, and their tables for the terminal and the card."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medrel.display import print_table
from medrel.errors import MedrelError
from medrel.files import atomic_file
from medrel.models.base import NoteModel
from medrel.schema import Schema
from medrel.scoring import attribute_key, type_key
from medrel.training.evaluation import FROM_TEXT

RESULTS = "all_results.json"
STAGE_NAMES = {"eval": "Validation", "predict": "Test"}
BEFORE = "before"
"""How the keys of the starting model's scores begin, when a model is trained further."""
_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


@dataclass(frozen=True)
class Table:
    """Some of a stage's scores, with a row for each label and total."""

    title: str
    headings: list[str]
    rows: list[list[str]]


def read_results(folder: Path) -> dict[str, Any]:
    """The results in a folder, or nothing if no run has finished there."""
    if not (folder / RESULTS).exists():
        return {}
    try:
        return dict(json.loads((folder / RESULTS).read_bytes()))
    except (ValueError, TypeError):
        raise MedrelError(f"{folder / RESULTS} is damaged. Delete it and run again.") from None


def earlier_results(folder: Path, repeated_stages: Collection[str]) -> dict[str, Any]:
    """A folder's results, without those of the stages that run again."""
    earlier = read_results(folder)
    return {k: value for k, value in earlier.items() if k.split("_")[0] not in repeated_stages}


def write_results(results: Mapping[str, Any], folder: Path) -> None:
    with atomic_file(folder / RESULTS) as file:
        json.dump(results, file, indent=2, sort_keys=True)


def score_tables(
    results: Mapping[str, Any], model: NoteModel, official_rules: str | None
) -> Iterator[Table]:
    """The tables of every stage that `results` holds."""
    for stage, stage_name in STAGE_NAMES.items():
        for subject, prefixes in _layout(stage, model, official_rules).items():
            compared = any(f"{BEFORE}_{prefix}_f1" in results for prefix in prefixes.values())
            rows = []
            for label, prefix in prefixes.items():
                before, after = results.get(f"{BEFORE}_{prefix}_f1"), results.get(f"{prefix}_f1")
                if before is None and after is None:
                    continue
                figures = [results.get(f"{prefix}_{measure}", 0.0) for measure in _MEASURES]
                row = [label, *(f"{figure:.3f}" for figure in figures)]
                if compared:
                    row += [f"{before or 0:.3f}", f"{(after or 0) - (before or 0):+.3f}"]
                rows.append(row)
            if rows:
                headings = [*_MEASURES.values(), *(["F1 before", "Change"] if compared else [])]
                yield Table(f"{stage_name}{subject}", headings, rows)


def print_scores(results: Mapping[str, Any], model: NoteModel, official_rules: str | None) -> None:
    for table in score_tables(results, model, official_rules):
        print_table([table.title, *table.headings], table.rows)
    if "notice" in results:
        print(results["notice"])


def _layout(stage: str, model: NoteModel, rules: str | None) -> dict[str, dict[str, str]]:
    """For each table of a stage, the rows' labels and how their keys begin."""
    schema, found = model.schema, f"{stage}_{FROM_TEXT}"
    entities, relations = schema.entity_types, schema.relation_names
    if model.architecture != "joint":
        return {
            "": _rows(stage, relations if model.config.task == "relations" else entities, rules)
        }
    return {
        ": relations, given the mentions": _rows(stage, relations, rules),
        ": attributes, given the mentions": _attribute_rows(stage, schema),
        ": mentions, from raw text": _rows(f"{found}_entities", entities, rules),
        ": attributes, from raw text": _attribute_rows(found, schema),
        ": relations, from raw text": _rows(f"{found}_relations", relations, rules),
    }


def _rows(prefix: str, types: Collection[str], official_rules: str | None) -> dict[str, str]:
    totals = {
        "ADE+Reason": f"{prefix}_ade_reason",
        "Overall": prefix,
        "Overall, relaxed": f"{prefix}_relaxed",
        f"Overall, {official_rules} rules": f"{prefix}_official",
    }
    labels = {f"{name} (type)" if name in totals else name: type_key(name) for name in types}
    return {label: f"{prefix}_{key}" for label, key in labels.items()} | totals


def _attribute_rows(prefix: str, schema: Schema) -> dict[str, str]:
    return {
        f"{attribute.name}, overall" if value is None else f"{attribute.name}: {value}": (
            f"{prefix}_{attribute_key(attribute.name, value)}"
        )
        for attribute in schema.attributes
        for value in (*attribute.values, None)
    }
