"""Convert annotated notes to another format, a review page or a table."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from medrel.cli.output_flags import add_output_flags, output_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file, folder or archive")
    parser.add_argument(
        "--from",
        dest="source_format",
        metavar="FORMAT",
        help="such as brat or jsonl (default: by what SOURCE holds)",
    )
    add_output_flags(parser, needs_out=True)


def run(args: Namespace) -> int:
    from medrel.files import check_not_source
    from medrel.formats import read_documents, read_origin

    for source in filter(None, (args.source, args.gold, *args.vocabulary)):
        check_not_source(args.out, source)
    output = replace(
        output_of(args), person_column=args.person_column, date_column=args.date_column
    )
    texts = None if output.gold is None else {id: note.text for id, note in output.gold.items()}
    documents = read_documents(args.source, args.source_format, texts)
    origin = read_origin(args.source, args.source_format)
    with output.for_notes(documents, origin) as (output, notes):
        count = output.write(notes, args.out)
    print(f"Wrote {count:,} {'note' if count == 1 else 'notes'} to {args.out}")
    return 0
