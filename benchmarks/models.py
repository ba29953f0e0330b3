"""Time and peak memory of each model's training and prediction, as the input grows."""

import csv
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer, BertConfig, BertModel, set_seed

from benchmarks.growth import MADE_SIZE, SIZES, SMALL, Column, growth_table
from benchmarks.meter import timed, usage
from benchmarks.runs import LENGTH, Runs
from medrel import Extractor
from medrel.display import markdown_table
from medrel.training.starting_point import SMALL_ENCODER

_ONE_EPOCH = "--do_train --num_train_epochs 1 --eval_strategy no --save_strategy no"
WITHOUT_ENCODER = {
    "SVM": "run_relation --architecture svm",
    "BiLSTM-CRF": "run_ner --architecture bilstm-crf",
}


def without_encoder(runs: Runs) -> Iterator[str]:
    yield growth_table("Command", SIZES, partial(_column, WITHOUT_ENCODER))


def with_encoder(runs: Runs) -> Iterator[str]:
    """A real encoder would take over an hour at MADE's size, so there it is a stand-in."""
    sizes = (SMALL, 10 * SMALL)
    yield growth_table("all-MiniLM-L6-v2", sizes, partial(_column, _scripts(SMALL_ENCODER)))
    with TemporaryDirectory() as folder:
        scripts = _scripts(_stand_in_encoder(folder))
        yield growth_table("Stand-in encoder", (*sizes, MADE_SIZE), partial(_column, scripts))


def _scripts(encoder: str) -> dict[str, str]:
    linker = f"run_relation --model_name_or_path {encoder} --max_seq_length {LENGTH}"
    return {
        "Tagger": f"run_ner --model_name_or_path {encoder}",
        "Shared": f"{linker} --architecture shared",
        "Pair": f"{linker} --architecture pair",
    }


def _stand_in_encoder(folder: str) -> str:
    """One narrow, random layer, which leaves little but medrel's own work to time."""
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_ENCODER)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}
    BertModel(BertConfig(num_hidden_layers=1, **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _column(scripts: Mapping[str, str], folder: Path, size: int) -> Column:
    column = {}
    for name, script in scripts.items():
        train = f"{script} --dataset made --data_dir made {_ONE_EPOCH} --output_dir {name}"
        role = "entity" if script.startswith("run_ner") else "relation"
        extract = f"medrel.cli extract notes.jsonl --{role}_model {name} --out found.jsonl"
        extract += " --no_starter_attributes"
        column[f"{name}: train"] = usage(train, folder)
        column[f"{name}: extract"] = usage(extract, folder)
    return column


def extraction(runs: Runs) -> Iterator[str]:
    """The phaedra tagger and shared model on that corpus's test abstracts, by each interface."""
    texts = [note.text for note in runs.test_notes("phaedra")]
    tagger, linker = (runs.folder("phaedra", system) for system in ("transformer", "shared"))
    extractor = Extractor.from_pretrained(tagger, linker, starter_attributes=False, device="cpu")
    calls = {
        "Extractor, called on each note": lambda notes: list(map(extractor, notes)),
        "Extractor.pipe": lambda notes: list(extractor.pipe(notes)),
        "Extractor.table": extractor.table,
    }
    inputs = (texts[:1], texts)
    rows = [
        [name, *(f"{timed(partial(call, notes))[1]:.2f} s" for notes in inputs)]
        for name, call in calls.items()
    ]
    with TemporaryDirectory() as folder:
        cells = [_extract_table(notes, tagger, linker, Path(folder)) for notes in inputs]
    header = ["Interface", "1 abstract", f"{len(texts)} abstracts"]
    yield markdown_table(header, [*rows, ["medrel extract", *cells]])


def memory(runs: Runs) -> Iterator[str]:
    """`medrel extract` on ever more rows of an export, and on one ever longer note."""
    tagger, linker = (runs.folder("phaedra", system) for system in ("transformer", "shared"))
    abstracts = "\n\n".join(note.text for note in runs.test_notes("phaedra"))
    line = "Warfarin caused a rash."
    inputs = {f"{rows:,} one-line notes": [line] * rows for rows in (10_000, 100_000)}
    for size in (200_000, 2_000_000):
        inputs[f"One note of {size:,} characters"] = [(abstracts * 20)[:size]]
    with TemporaryDirectory() as folder:
        rows = [
            [name, _extract_table(notes, tagger, linker, Path(folder))]
            for name, notes in inputs.items()
        ]
    yield markdown_table(["Input", "medrel extract"], rows)


def _extract_table(texts: list[str], tagger: Path, linker: Path, folder: Path) -> str:
    with (folder / "notes.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    for name, model in (("tagger", tagger), ("linker", linker)):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(model)
    models = "--entity_model tagger --relation_model linker --no_starter_attributes"
    return usage(f"medrel.cli extract notes.csv {models} --out table.csv", folder)
