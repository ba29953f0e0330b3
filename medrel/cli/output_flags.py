"""The flags with which `extract` and `convert` choose their output."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from medrel.outputs.options import DATE_ORDERS, PER
from medrel.outputs.output import Output
from medrel.outputs.writers import OUTPUT_FORMATS, format_of


def add_output_flags(parser: ArgumentParser, needs_out: bool) -> None:
    add = parser.add_argument_group("output").add_argument
    folders = ", ".join(name for name, format in OUTPUT_FORMATS.items() if format.is_folder)
    default = "" if needs_out else " (default: print the tables)"
    add(
        "--out",
        required=needs_out,
        metavar="DEST",
        help=f"a new or empty folder for {folders}; otherwise a file{default}",
    )
    add("--to", choices=OUTPUT_FORMATS, help="default: by DEST's extension")
    add(
        "--per",
        choices=PER,
        default="mention",
        help="a row for each mention (the default), or for each patient and ingredient",
    )
    add("--person_column", metavar="NAME", help="default: person_id, patient_id, mrn, ...")
    add("--date_column", metavar="NAME", help="default: note_date, ...")
    add("--date_order", choices=DATE_ORDERS, help="for dates such as 01/02/2026")
    add(
        "--vocabulary",
        action="append",
        default=[],
        metavar="PATH",
        help="RxNorm's download, an Athena folder, or a CSV of local names; may be repeated",
    )
    add(
        "--min_probability",
        type=float,
        default=0.0,
        metavar="P",
        help="leave out the findings that are less likely than this",
    )
    add("--anchor", help="the entity type that has a row of the table per mention")
    add("--gold", type=Path, help="with --to html, mark missed and spurious findings against this")


def output_of(args: Namespace) -> Output:
    """What the flags ask for. It does not yet know the notes' labels or columns."""
    from medrel.formats import read_documents

    return Output(
        "terminal" if args.out is None else format_of(args.out, args.to),
        per=args.per,
        anchor=args.anchor,
        date_order=args.date_order,
        vocabulary=tuple(args.vocabulary),
        min_probability=args.min_probability,
        gold=args.gold and {note.id: note for note in read_documents(args.gold)},
    )
