"""Convert annotated notes to another format, a review page or a medication table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from medrel.cli.output_flags import (
    ANNOTATION_FORMATS,
    OUT_HELP,
    add_output_flags,
    output_format,
)
from medrel.errors import MedrelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file, folder or archive")
    parser.add_argument(
        "--from",
        dest="source_format",
        choices=ANNOTATION_FORMATS,
        help="default: by what SOURCE holds",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DEST", help=OUT_HELP)
    add_output_flags(parser)


def run(args: Namespace) -> int:
    from medrel.files import check_not_source
    from medrel.formats import read_documents, write_documents

    format = output_format(args)
    if args.anchor and format in ANNOTATION_FORMATS:
        raise MedrelError("--anchor shapes the medication table: use --to csv, parquet or html.")
    for source in filter(None, (args.source, args.gold)):
        check_not_source(args.out, source)

    gold = list(read_documents(args.gold)) if args.gold else None
    texts = None if gold is None else {document.id: document.text for document in gold}
    documents = read_documents(args.source, args.source_format, texts)
    if format in ANNOTATION_FORMATS:
        count = write_documents(documents, args.out, format)
    else:
        from medrel.outputs.writers import write_output

        count = write_output(documents, args.out, format, gold=gold, anchor=args.anchor)
    print(f"Wrote {count:,} {'note' if count == 1 else 'notes'} to {args.out}")
    return 0
