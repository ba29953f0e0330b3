"""Compare two systems' predictions: F1 differences, McNemar's test and a bootstrap interval."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from medrel.errors import MedrelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("gold", type=Path, metavar="GOLD", help="a file, folder or archive")
    parser.add_argument("a", type=Path, metavar="A", help="the baseline's predictions")
    parser.add_argument("b", type=Path, metavar="B", help="the other system's predictions")
    parser.add_argument("--entities", action="store_true", help="compare entities, not relations")
    parser.add_argument(
        "--only_gold", action="store_true", help="leave out predicted notes that have no gold"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the bootstrap (default: 0)")
    parser.add_argument("--json", action="store_true", help="print JSON, not a table")


def run(args: Namespace) -> int:
    from medrel.scoring.display import print_comparison
    from medrel.scoring.significance import compare
    from medrel.scoring.sources import read_gold, read_predictions

    if args.seed < 0:
        raise MedrelError("--seed must not be negative.")
    gold = read_gold(args.gold)
    a, b = (read_predictions(path, gold, args.only_gold) for path in (args.a, args.b))
    comparison = compare(gold, a, b, args.seed, "entities" if args.entities else "relations")
    if args.json:
        print(json.dumps(comparison.to_dict(), indent=2))
    else:
        print_comparison(comparison)
    return 0
