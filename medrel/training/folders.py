"""A run's folders: choosing them, protecting what they hold, and saving into them."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import atomic_folder, create_file, private_folder
from medrel.formats import write_documents
from medrel.formats.records import to_record
from medrel.models.base import NoteModel
from medrel.training.checkpoints import last_checkpoint
from medrel.training.results import RESULTS, read_results

RUNS = Path("runs")
_FILE_NAMES = {"bioc": "predictions.xml", "jsonl": "predictions.jsonl"}
_MARKER = ".medrel-predictions"
"""Shows that a run wrote a folder of predictions, so that a later one may replace it."""


def new_run_folder() -> Path:
    """Create the next numbered folder under `runs/`."""
    private_folder(RUNS)
    numbers = (path.name.partition("-")[0] for path in RUNS.iterdir())
    for number in count(max((int(n) for n in numbers if n.isdecimal()), default=0) + 1):
        folder = RUNS / str(number)
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:  # Another run started at the same moment.
            continue
        break
    return folder


def holds_model(folder: Path) -> bool:
    return (folder / "config.json").exists()


def refuse_earlier_model(folder: Path, *, trains: bool) -> None:
    """Refuse an output folder in which a run would overwrite a model or the user's files."""
    can_resume = last_checkpoint(folder) is not None
    if holds_model(folder):
        raise MedrelError(
            f"{folder} already holds a model. Choose another --output_dir, "
            f"{'add --resume_from_checkpoint, ' * can_resume}or only evaluate it with --do_eval "
            "or --do_predict."
        )
    if can_resume:
        raise MedrelError(
            f"{folder} holds the checkpoints of an unfinished run. Add --resume_from_checkpoint "
            "to continue it, or choose another --output_dir."
        )
    if (folder / "README.md").exists() and not (folder / RESULTS).exists():
        raise MedrelError(f"{folder} holds a README.md of its own. Choose another --output_dir.")
    if trains and (folder / "predictions").exists():
        raise MedrelError(
            f"{folder} holds predictions, whose notes must not lie beside a model. Choose another "
            "--output_dir."
        )


def notes_digest(notes: Mapping[str, Sequence[Document]]) -> str:
    """A digest of a corpus's annotated notes, whatever their order and split."""
    records = sorted(json.dumps(to_record(note)) for part in notes.values() for note in part)
    return hashlib.sha256("".join(records).encode()).hexdigest()


def folder_for_scores(folder: Path, corpus_name: str, digest: str) -> Path:
    """`folder`, or one beside it if it holds the scores of another corpus.

    Results that record no digest belong to this corpus only if they hold no scores.
    """
    earlier = read_results(folder)
    has_scores = any(key.startswith(("eval_", "predict_")) for key in earlier)
    if not has_scores or earlier.get("notes_digest") == digest:
        return folder
    return _beside(folder, f"{corpus_name}-{digest[:8]}")


def predictions_folder(folder: Path, *, has_model: bool = True) -> Path:
    """Where a run's predictions go. They hold note text, so they stay out of a model's folder."""
    return _beside(folder, "predictions") if has_model else folder / "predictions"


def check_predictions_folder(dest: Path, model_folder: Path | None) -> None:
    """Refuse, before any work, a place that predictions cannot or must not go to."""
    advice = "Name another folder with --predictions_dir."
    if model_folder and (
        dest.resolve().is_relative_to(model_folder.resolve())
        or model_folder.resolve().is_relative_to(dest.resolve())
    ):
        raise MedrelError(f"predictions hold note text, so they stay apart from a model. {advice}")
    if dest.is_file() or (dest.is_dir() and any(dest.iterdir()) and not (dest / _MARKER).exists()):
        raise MedrelError(f"{dest} holds files that the predictions would replace. {advice}")
    if not os.access(next(p for p in dest.absolute().parents if p.exists()), os.W_OK):
        raise MedrelError(f"cannot write the predictions to {dest}. {advice}")


def write_predictions(predicted: Sequence[Document], dest: Path, format_name: str) -> None:
    """Replace the folder whole, so that two runs' files never mix."""
    if format_name == "brat":  # It holds no probabilities, and its writer would warn.
        predicted = [_without_probabilities(document) for document in predicted]
    with atomic_folder(dest, "replace") as staged:
        write_documents(predicted, staged / _FILE_NAMES.get(format_name, ""), format_name)
        create_file(staged / _MARKER, "")


def save_model(model: NoteModel, folder: Path) -> None:
    """Save a model, its config last, so that a half-saved folder never passes for one."""
    with atomic_folder(folder, "merge", last=["config.json"]) as staged:
        model.save_pretrained(staged)


def _without_probabilities(document: Document) -> Document:
    return replace(
        document,
        entities=tuple(replace(e, score=None, attribute_scores={}) for e in document.entities),
        relations=tuple(replace(relation, score=None) for relation in document.relations),
    )


def _beside(folder: Path, suffix: str) -> Path:
    named = folder.resolve() if folder.name in ("", "..") else folder
    return named.parent / f"{named.name}-{suffix}"
