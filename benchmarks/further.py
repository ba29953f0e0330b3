"""Training the starter further on twenty notes of a kind that it has never seen."""

import shutil
from collections.abc import Iterator

from benchmarks.meter import measure
from benchmarks.runs import Runs, f1
from data_builders.invented import invented_notes
from medrel import Extractor
from medrel.display import markdown_table
from medrel.formats import read_documents, write_documents
from medrel.inference.loading import STARTER

CORRECTED = 20


def further_training(runs: Runs) -> Iterator[str]:
    """Link F1 from raw text by the exact rule, on the other notes of the kind and on old ones."""
    notes, folder = invented_notes("hospice"), runs.output_dir / "further"
    tests = [notes[CORRECTED:], list(read_documents(runs.corpora / "notes/test.jsonl"))]
    shutil.rmtree(folder, ignore_errors=True)  # The time to train is one of the figures.
    write_documents(notes[:CORRECTED], folder / "corrected.jsonl", "jsonl")
    flags = f"--dataset jsonl --data_dir corrected.jsonl --model_name_or_path {STARTER}"
    used = measure(["-m", "run_relation", *flags.split(), "--output_dir", "model"], folder)
    rows = []
    for name, model, cost in (
        ("Starter", STARTER, ""),
        ("Trained further", folder / "model", used),
    ):
        extractor = Extractor.from_pretrained(model=model)
        rows.append(
            [name, *(f"{f1(gold, list(extractor.pipe(gold))):.3f}" for gold in tests), cost]
        )
    yield markdown_table(["Link F1", "New kind", "Transcriptions", "Training"], rows)
