"""Build a corpus into a dataset of notes and sampled pairs, with a card of its statistics."""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from data_builders import BUILDERS, choose_max_lengths, load_corpus
from data_builders.analysis import print_analysis
from data_builders.card import write_card
from data_builders.destination import check_destination, install
from data_builders.pairs import PairSplits
from data_builders.statistics import measure
from data_builders.storage import write_dataset
from data_builders.tokenization import DEFAULT_TOKENIZER, load_tokenizer
from medrel import hub
from medrel.cli.startup import collect_garbage_rarely
from medrel.errors import MedrelError, exit_on_error
from medrel.files import public_name, scratch_folder


def main(argv: Sequence[str] | None = None) -> int:
    collect_garbage_rarely()
    args = _parser().parse_args(argv)
    logging.basicConfig(format="warning: %(message)s")
    with exit_on_error():
        _check(args)
        _build(args)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m data_builders", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("--dataset", required=True, help=f"{', '.join(BUILDERS)}, or a built or pushed dataset")
    add("--data_dir", help="the corpus; without it, made and n2c2 use the bundled sample")
    add("--output_dir", type=Path, help="a new folder, or an earlier dataset's")
    add("--tokenizer_name", default=DEFAULT_TOKENIZER, help="default: %(default)s")
    add("--max_seq_length", type=int, help="the maximum length of every relation type, in tokens")
    add("--seed", type=int, help="for validation notes and negatives; default: 42")
    add("--push_to_hub", action="store_true", help="publish to the local hub")
    add("--hub_dataset_id", help="its name there; default: made-dataset, n2c2-sample and so on")
    add("--hub_dir", help="the local hub; default: $MEDREL_HUB, or one in your data directory")
    add("--hub_endpoint", help="push to this Hub-compatible server, not to the local hub")
    add("--hub_token", help="for that server; default: $HF_TOKEN, or your saved login")
    return parser


def _check(args: argparse.Namespace) -> None:
    if not args.push_to_hub:
        if args.hub_dataset_id or args.hub_endpoint:
            raise MedrelError("--hub_dataset_id and --hub_endpoint need --push_to_hub")
        if args.output_dir is None:
            raise MedrelError("give --output_dir, --push_to_hub, or both")
    if args.hub_dataset_id is not None:
        hub.check_name(args.hub_dataset_id)
        if args.hub_dataset_id in BUILDERS:
            raise MedrelError(
                f"--dataset {args.hub_dataset_id} means the builder, so it could never open this "
                f"dataset. Choose another --hub_dataset_id, such as {args.hub_dataset_id}-dataset."
            )
    if args.output_dir is not None:
        args.output_dir = args.output_dir.expanduser()
        check_destination(args.output_dir)


def _build(args: argparse.Namespace) -> None:
    corpus = load_corpus(args.dataset, args.data_dir, args.seed, args.hub_dir)
    name = args.hub_dataset_id or f"{corpus.name}-{'sample' if corpus.is_sample else 'dataset'}"
    if args.push_to_hub:
        hub.check_push(name, args.hub_dir, args.hub_endpoint, "datasets")
    if corpus.sample_notice:
        print(f"{corpus.sample_notice}\n")
    tokenizer = load_tokenizer(args.tokenizer_name, args.hub_dir)
    length = args.max_seq_length
    if length is None and corpus.stored:
        length = corpus.stored.max_seq_length
    pairs = PairSplits(
        corpus, tokenizer, choose_max_lengths(corpus, tokenizer, length), corpus.seed
    )
    statistics = measure(pairs)
    tokenizer_name = public_name(args.tokenizer_name)
    with scratch_folder() as folder:
        manifest = write_dataset(BUILDERS[corpus.name], pairs, tokenizer_name, length, folder)
        write_card(corpus, statistics, manifest, folder)
        files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        landed = []
        if args.output_dir is not None:
            install(files, args.output_dir)
            landed.append(f"Saved in {args.output_dir}")
        if args.push_to_hub:
            where = hub.push(
                files, "datasets", name, args.hub_dir, args.hub_endpoint, args.hub_token
            )
            landed.append(f"Pushed {name} to {where}")
    print_analysis(corpus, statistics)
    print(*landed, sep="\n")


if __name__ == "__main__":
    sys.exit(main())
