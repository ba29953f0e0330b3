"""Rebuild the starter model. An interrupted rebuild resumes."""

from argparse import ArgumentParser
from pathlib import Path

import run_relation
from medrel.errors import exit_on_error
from medrel.formats import read_documents, write_documents
from medrel.inference.loading import STARTER_FOLDER
from medrel.study.resuming import finish_run
from starter_recipe.mixture import training_and_validation
from starter_recipe.packaging import save_starter, write_card

SEED = 42
_FLAGS = (
    f"--architecture joint --dataset jsonl --seed {SEED} --do_train --num_train_epochs 1 "
    "--warmup_steps 0.04 --eval_strategy no --save_steps 600 --logging_steps 200"
)


def main() -> None:
    parser = ArgumentParser(prog="python -m starter_recipe", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="see docs/starter.md for what it must hold")
    add("--vocabulary", type=Path, help="drug names to swap in (default: vocabulary/ beside it)")
    add("--output_dir", type=Path, default=Path("runs/starter"), help="for the training run")
    add("--out", type=Path, default=STARTER_FOLDER, help="default: replace the bundled model")
    add("--scale", type=float, default=1.0, help="multiplies the length of training")
    args = parser.parse_args()
    corpus, run = args.output_dir / "corpus", args.output_dir / "model"
    with exit_on_error():
        if not (corpus / "train.jsonl").exists():
            vocabulary = args.vocabulary or args.corpora.resolve().with_name("vocabulary")
            training, validation = training_and_validation(
                args.corpora, vocabulary, args.scale, SEED
            )
            write_documents(validation, corpus / "dev.jsonl", "jsonl")
            write_documents(training, corpus / "train.jsonl", "jsonl")
        finish_run(run_relation.main, [*_FLAGS.split(), "--data_dir", str(corpus)], run)
        save_starter(run, list(read_documents(corpus / "dev.jsonl")), args.out)
        print(write_card(args.out, args.corpora))


if __name__ == "__main__":
    main()
