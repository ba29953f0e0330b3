"""Rebuild the starter model. An interrupted rebuild resumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import run_relation
from medrel.errors import exit_on_error
from medrel.formats import read_documents, write_documents
from medrel.inference.loading import STARTER_FOLDER
from medrel.study.resuming import finish_run
from starter_recipe.mixture import training_and_validation
from starter_recipe.packaging import save_starter, write_card

_FLAGS = (
    "--architecture joint --dataset jsonl --do_train --warmup_steps 0.04 "
    "--eval_strategy no --save_steps 600 --logging_steps 200"
)
_FIRST_ROUND = "--num_train_epochs 1"
_SECOND_ROUND = "--num_train_epochs 0.9 --replay none --learning_rate 1.6e-4"


def train_round(args: Namespace, folder: Path, seed: int, *flags: str) -> Path:
    """Train on newly varied copies of the notes, and return the model's folder."""
    corpus, model = folder / "corpus", folder / "model"
    if not (corpus / "train.jsonl").exists():
        vocabulary = args.vocabulary or args.corpora.resolve().with_name("vocabulary")
        training, validation = training_and_validation(args.corpora, vocabulary, args.scale, seed)
        write_documents(validation, corpus / "dev.jsonl", "jsonl")
        write_documents(training, corpus / "train.jsonl", "jsonl")
    own = ["--data_dir", str(corpus), "--seed", str(seed), *flags]
    finish_run(run_relation.main, _FLAGS.split() + own, model)
    return model


def main() -> None:
    parser = ArgumentParser(prog="python -m starter_recipe", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="see docs/starter.md for what it must hold")
    add("--vocabulary", type=Path, help="drug names to swap in (default: vocabulary/ beside it)")
    add("--output_dir", type=Path, default=Path("runs/starter"), help="for the training runs")
    add("--out", type=Path, default=STARTER_FOLDER, help="default: replace the bundled model")
    add("--scale", type=float, default=1.0, help="multiplies the length of training")
    args = parser.parse_args()
    with exit_on_error():
        first = train_round(args, args.output_dir / "1", 42, *_FIRST_ROUND.split())
        flags = [*_SECOND_ROUND.split(), "--model_name_or_path", str(first)]
        second = train_round(args, args.output_dir / "2", 43, *flags)
        validation = list(read_documents(second.with_name("corpus") / "dev.jsonl"))
        save_starter(second, validation, args.out)
        print(write_card(args.out, args.corpora))


if __name__ == "__main__":
    main()
