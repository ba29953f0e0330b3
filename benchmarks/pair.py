"""Whether the paper's model is a fair baseline: calibrated like ours, and beside stock parts."""

import shutil
from collections.abc import Iterator

import run_relation
from benchmarks import stock_pair
from benchmarks.runs import RELATION_SYSTEMS, Runs
from medrel.display import markdown_table
from medrel.document import Document
from medrel.formats import write_documents
from medrel.study.resuming import finish_run
from medrel.training.results import RESULTS, read_results

_MEASURES = ("precision", "recall", "f1")


def calibrated(runs: Runs) -> Iterator[str]:
    folder = runs.output_dir / "phaedra/edge-calibrated"
    if not (folder / RESULTS).exists():
        flags = ["--dataset", "brat", "--data_dir", runs.corpora / "phaedra", "--do_predict"]
        flags += ["--model_name_or_path", runs.folder("phaedra", "edge"), "--calibrate"]
        run_relation.main([*map(str, flags), "--output_dir", str(folder)])
    systems = {
        "Pair, Edge, likeliest label": runs.results("phaedra", "edge"),
        "Pair, Edge, calibrated": read_results(folder),
        "Shared, calibrated": runs.results("phaedra", "shared"),
    }
    rows = ([name, *(f"{r[f'predict_{m}']:.3f}" for m in _MEASURES)] for name, r in systems.items())
    yield markdown_table(["phaedra, seed 1", "Precision", "Recall", "F1"], rows)


def against_stock(runs: Runs) -> Iterator[str]:
    """Both learn from all the training notes, and their last epoch is scored."""
    corpus = runs.output_dir / "phaedra/whole"
    if not (corpus / "dev").exists():
        shutil.copytree(runs.corpora / "phaedra", corpus, dirs_exist_ok=True)
        # With a validation part of its own, no training note is held out.
        write_documents([Document("unused", "None.")], corpus / "dev", "brat")
    flags = ["--dataset", "brat", "--data_dir", str(corpus), "--seed", "1"]
    flags += RELATION_SYSTEMS["edge"].split()
    ours = finish_run(
        run_relation.main, [*flags, "--eval_strategy", "no"], corpus.with_name("edge-whole")
    )
    stock = stock_pair.stock_counts(stock_pair.parse(flags))
    rows = [
        ["medrel's pair model", *(f"{ours[f'predict_{m}']:.3f}" for m in _MEASURES)],
        ["Stock BERT with tag tokens", *(f"{getattr(stock, m):.3f}" for m in _MEASURES)],
    ]
    yield markdown_table(["phaedra, Edge, seed 1", "Precision", "Recall", "F1"], rows)
