"""A run's scores and predictions, on disk and on the terminal."""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from medrel.display import print_table
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import atomic_file
from medrel.formats import write_documents
from medrel.models.base import NoteModel

RESULTS = "all_results.json"
STAGE_NAMES = {"eval": "Validation", "predict": "Test"}
_FILE_NAMES = {"bioc": "predictions.xml", "jsonl": "predictions.jsonl"}


def read_results(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RESULTS).read_bytes()))
    except (ValueError, TypeError):
        raise MedrelError(f"{folder / RESULTS} is damaged. Delete it and run again.") from None


def earlier_results(folder: Path, repeated_stages: Collection[str]) -> dict[str, Any]:
    """Evaluating a trained model keeps the results of the stages that do not run again."""
    earlier = read_results(folder) if (folder / RESULTS).exists() else {}
    return {k: value for k, value in earlier.items() if k.split("_")[0] not in repeated_stages}


def write_results(results: Mapping[str, Any], folder: Path) -> None:
    with atomic_file(folder / RESULTS) as file:
        json.dump(results, file, indent=2, sort_keys=True)


def score_rows(
    results: Mapping[str, Any], stage: str, model: NoteModel, official_rules: str | None
) -> list[list[str]]:
    """A label, precision, recall and F1 for each type and total that a stage scored."""
    schema = model.schema
    types = schema.relation_names if model.config.task == "relations" else schema.entity_types
    prefixes = {
        **{name: f"{stage}_{name}" for name in types},
        "ADE+Reason": f"{stage}_ade_reason",
        "Overall": stage,
        "Overall, relaxed": f"{stage}_relaxed",
        f"Overall, {official_rules} rules": f"{stage}_official",
    }
    return [
        [label, *(f"{results[f'{prefix}_{name}']:.3f}" for name in ("precision", "recall", "f1"))]
        for label, prefix in prefixes.items()
        if f"{prefix}_f1" in results
    ]


def print_scores(results: Mapping[str, Any], model: NoteModel, official_rules: str | None) -> None:
    for stage, title in STAGE_NAMES.items():
        if rows := score_rows(results, stage, model, official_rules):
            print_table([title, "Precision", "Recall", "F1"], rows)
    if "notice" in results:
        print(results["notice"])


def write_predictions(predicted: Sequence[Document], folder: Path, format_name: str) -> None:
    """Replace `predictions/` whole, so that two runs' files never mix."""
    dest = folder / "predictions"
    shutil.rmtree(dest, ignore_errors=True)
    write_documents(predicted, dest / _FILE_NAMES.get(format_name, ""), format_name)
