"""Convert annotated notes to another format, a review page or a medication table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from medrel.errors import MedrelError

ANNOTATION_FORMATS = ("brat", "made", "bioc", "jsonl")
_BY_SUFFIX = {".jsonl": "jsonl", ".xml": "bioc", ".json": "bioc"} | {
    f".{name}": name for name in ("html", "csv", "parquet")
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file, folder or archive")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DEST",
        help="a new or empty folder for brat, made and html; otherwise a file",
    )
    parser.add_argument(
        "--to",
        choices=(*ANNOTATION_FORMATS, "html", "csv", "parquet"),
        help="default: by DEST's extension",
    )
    parser.add_argument(
        "--from",
        dest="source_format",
        choices=ANNOTATION_FORMATS,
        help="default: by what SOURCE holds",
    )
    parser.add_argument(
        "--gold", type=Path, help="with --to html, mark missed and spurious relations against this"
    )
    parser.add_argument("--anchor", help="the entity type that has a row of the table per mention")


def output_format(args: Namespace) -> str:
    format: str | None = args.to or _BY_SUFFIX.get(Path(args.out).suffix.lower())
    if format is None:
        raise MedrelError(f"give --to, or an output that ends in {', '.join(_BY_SUFFIX)}.")
    return format


def run(args: Namespace) -> int:
    from medrel.files import check_not_source
    from medrel.formats import read_documents, write_documents

    format = output_format(args)
    if args.gold and format != "html":
        raise MedrelError("--gold marks errors on the review page, so it needs --to html.")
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
        from medrel.extraction.outputs import write_output

        notes = list(documents)
        write_output(notes, args.out, format, gold=gold, anchor=args.anchor)
        count = len(notes)
    print(f"Wrote {count:,} {'note' if count == 1 else 'notes'} to {args.out}")
    return 0
