"""The starter model: what its shortcuts cost, its speed beside a peer, and its memory."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks.meter import Usage, measure, write_export
from benchmarks.runs import Runs
from data_builders.invented import invented_notes
from medrel import Document, Extractor
from medrel.display import markdown_table
from medrel.formats import read_documents
from medrel.inference.joint.notes import PreparedNote
from medrel.inference.loading import STARTER, load_model
from medrel.models.loading import load_model as load_in_torch
from starter_recipe.scores import note_scores

_EXTRACT = ["-m", "medrel.cli", "extract", "notes.csv", "--out", "table.csv"]
_ONE_NOTE = ["Continue lisinopril 10 mg daily for hypertension."]


def shortcuts(runs: Runs) -> Iterator[str]:
    """Scores with int8 and the screen, and without each."""
    notes, model = _transcriptions(runs), load_model(STARTER, device="cpu")
    variants = {
        "As shipped": model,
        "Reading every token": replace(model, settings=replace(model.settings, context=None)),
        "In float32": load_in_torch(STARTER, device="cpu").annotator,
    }
    scores = {name: note_scores(variant, notes) for name, variant in variants.items()}
    rows = ([name, *(f"{v:.3f}" for v in found.values())] for name, found in scores.items())
    yield markdown_table(["Starter", *scores["As shipped"]], rows)
    prepared = [PreparedNote.of(note, model.tokenizer) for note in notes]
    share = sum(model.wanted(note).sum() for note in prepared) / sum(map(len, prepared))
    yield f"The screen passes {share:.0%} of the tokens."


def speed(runs: Runs) -> Iterator[str]:
    """CSV in, table out, on the test transcriptions. A run on one short note is the start-up."""
    texts = [note.text for note in _transcriptions(runs)]
    words = sum(len(text.split()) for text in texts)
    systems = {"medrel, one core": (_EXTRACT, {"OMP_NUM_THREADS": "1"}, None)}
    systems["medrel, all cores"] = (_EXTRACT, {"OMP_NUM_THREADS": str(os.cpu_count())}, None)
    if runs.peer_python:
        peer = [str(Path(__file__).with_name("peer.py")), "notes.csv", "table.csv"]
        systems["Dictionary and medspaCy"] = (peer, {}, runs.peer_python)
    rounds = [  # The systems take turns, so that a slow minute favours none.
        {name: [_run(t, *command) for t in (_ONE_NOTE, texts)] for name, command in systems.items()}
        for _ in range(5)
    ]
    rows = []
    for name in systems:
        start, whole = (_median([usages[name][n] for usages in rounds]) for n in (0, 1))
        rates = [words / whole.cpu, words / (whole.cpu - start.cpu)]
        rates.append(words / (whole.seconds - start.seconds))
        rows.append([name, f"{start.seconds:.2f} s", *(f"{rate:,.0f}" for rate in rates)])
    header = ["One note", "Words per CPU second", "Without start-up", "Words per second, without"]
    yield markdown_table(["System", *header], rows)


def memory(runs: Runs) -> Iterator[str]:
    lines = sentences(runs)
    inputs = {f"{n:,} notes of one sentence": list(islice(cycle(lines), n)) for n in (10**4, 10**5)}
    inputs["One note of 2,000,000 characters"] = [(".  ".join(lines) * 8)[:2_000_000]]
    rows = ([name, _run(texts, _EXTRACT)] for name, texts in inputs.items())
    yield markdown_table(["Input", "medrel extract"], rows)


def outputs(runs: Runs) -> Iterator[str]:
    """What each output adds to the model's CPU time, in one process."""
    dated = {"note_date": "2026-03-01"}
    notes = [
        Document(str(number), note.text, meta={"person_id": str(number // 3), **dated})
        for number, note in enumerate(_transcriptions(runs) + invented_notes("test"))
    ]
    extractor = Extractor.from_pretrained(device="cpu")
    started = process_time()
    found = list(extractor.pipe(notes))
    seconds = process_time() - started
    replay, rows = Extractor(_Replay(extractor, found)), []
    with TemporaryDirectory() as folder:
        source, places = Path(folder, "notes.csv"), (Path(folder, str(n)) for n in range(99))
        cells = ((n.id, *n.meta.values(), n.text) for n in notes)
        write_export(source, ("id", *notes[0].meta, "text"), cells)
        for to, per in (("csv", "mention"), ("csv", "patient"), ("omop", None), ("fhir", None)):
            started = process_time()
            replay.write(source, next(places), to=to, **({"per": per} if per else {}))
            own = process_time() - started
            rows.append([f"{to}, per {per}" if per else to, f"{own / seconds:.1%}"])
    yield markdown_table(["Output", "Reading and writing, against the model's CPU time"], rows)


class _Replay:
    """A component that gives back what an extractor found, at no cost."""

    needs = frozenset[str]()

    def __init__(self, extractor: Extractor, found: Sequence[Document]):
        self.schema, self.sets = extractor.schema, extractor.components[0].sets
        self.found = {note.id: note for note in found}

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        return [self.found[note.id] for note in documents]


def sentences(runs: Runs) -> list[str]:
    return [line for note in _transcriptions(runs) for line in note.text.split(".  ")]


def _transcriptions(runs: Runs) -> list[Document]:
    return list(read_documents(runs.corpora / "notes/test.jsonl"))


def _run(
    texts: Sequence[str],
    arguments: Sequence[str],
    environment: dict[str, str] | None = None,
    python: Path | None = None,
) -> Usage:
    with TemporaryDirectory() as folder:
        write_export(Path(folder, "notes.csv"), ("id", "text"), enumerate(texts))
        return measure(arguments, Path(folder), environment, python)


def _median(usages: Sequence[Usage]) -> Usage:
    return Usage(*map(median, zip(*usages, strict=True)))
