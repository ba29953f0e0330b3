"""Score predicted mentions, attributes and relations against gold annotations."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from medrel.document import Document
from medrel.errors import MedrelError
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
    parser.add_argument(
        "--only_gold", action="store_true", help="leave out predicted notes that have no gold"
    )
    parser.add_argument(
        "--errors",
        type=Path,
        metavar="FILE.csv",
        help="write a row for each false positive and miss; it quotes the notes",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, not tables")


def run(args: Namespace) -> int:
    from medrel.scoring.display import print_scores
    from medrel.scoring.sources import read_gold, read_predictions

    if args.errors and args.errors.suffix.lower() != ".csv":
        raise MedrelError("--errors writes CSV, so give it a name that ends in .csv")
    gold = read_gold(args.gold)
    predicted = read_predictions(args.predicted, gold, args.only_gold)
    kept = list(predicted) if args.errors else []
    tables = score_documents(gold, kept or predicted, args.rules)
    if args.errors:
        _write_errors(gold, kept, args)
    if args.json:
        print(json.dumps(tables.to_dict(), indent=2))
    else:
        print_scores(tables, args.rules)
    return 0


def _write_errors(gold: Sequence[Document], predicted: Sequence[Document], args: Namespace) -> None:
    from medrel.files import check_not_source
    from medrel.outputs.error_table import write_error_table
    from medrel.scoring.mistakes import find_mistakes

    for source in (args.gold, args.predicted):
        if source.is_file():  # No reader takes a CSV file in a folder for annotations.
            check_not_source(args.errors, source)
    # Scoring has already warned of the notes without predictions.
    by_id = {note.id: Document(note.id, note.text) for note in gold}
    by_id |= {note.id: note for note in predicted}
    write_error_table(gold, find_mistakes(gold, by_id.values(), args.rules), args.errors)
