"""Score predicted entities and relations against gold annotations."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from medrel.scoring import RULES, score_documents


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("gold", type=Path, metavar="GOLD", help="a file, folder or archive")
    parser.add_argument(
        "predicted",
        type=Path,
        metavar="PREDICTED",
        help="in any format; annotation files need no notes beside them",
    )
    parser.add_argument("--rules", choices=RULES, default="exact", help="default: exact")
    parser.add_argument("--json", action="store_true", help="print JSON, not tables")


def run(args: Namespace) -> int:
    from medrel.scoring.display import print_scores
    from medrel.scoring.sources import read_gold, read_predictions

    gold = read_gold(args.gold)
    tables = score_documents(gold, read_predictions(args.predicted, gold), args.rules)
    if args.json:
        print(json.dumps(tables.to_dict(), indent=2))
    else:
        print_scores(tables, args.rules)
    return 0
