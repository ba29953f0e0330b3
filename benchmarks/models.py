"""Time and peak memory of each model's training and prediction, as the input grows."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer, BertConfig, BertModel, set_seed

from benchmarks.growth import MADE_SIZE, SIZES, SMALL, Column, growth_table
from benchmarks.meter import usage
from benchmarks.runs import LENGTH, Runs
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
