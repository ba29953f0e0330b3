"""Rebuild the starter model. An interrupted rebuild resumes."""

import shutil
from argparse import ArgumentParser
from pathlib import Path

import run_relation
from medrel.display import card_template, markdown_table
from medrel.errors import exit_on_error
from medrel.formats import write_documents
from medrel.inference.loading import STARTER, STARTER_FOLDER, load_model
from medrel.models.joint.model import JointModel
from medrel.study.resuming import finish_run
from starter_recipe.mixture import training_and_validation
from starter_recipe.scores import starter_scores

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
        package(run, args.corpora, args.out)


def package(run: Path, corpora: Path, dest: Path) -> None:
    """Save a finished run's model at half size, with its scores on its card."""
    model, staging = JointModel.from_pretrained(run), run.with_name("packaged")
    model.config.provenance |= {"dataset": STARTER}
    model.half().save_pretrained(staging)
    scores = starter_scores(load_model(staging, device="cpu"), corpora)
    rows = sorted((v, name, test) for test, found in scores.items() for name, v in found.items())
    table = markdown_table(
        ["Measure", "Test set", "Score"], ((n, t, f"{v:.3f}") for v, n, t in rows)
    )
    card = card_template("starter_recipe").render(scores=table)
    (staging / "README.md").write_text(card, encoding="utf-8")
    dest.mkdir(parents=True, exist_ok=True)
    for file in staging.iterdir():
        shutil.copyfile(file, dest / file.name)
    print(table)


if __name__ == "__main__":
    main()
