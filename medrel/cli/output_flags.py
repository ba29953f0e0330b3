"""The flags with which `extract` and `convert` choose their output."""

from argparse import Namespace, _ActionsContainer
from pathlib import Path

from medrel.errors import MedrelError

ANNOTATION_FORMATS = ("brat", "made", "bioc", "jsonl")
OUT_HELP = "a new or empty folder for brat, made and html; otherwise a file"
_VIEWS = ("html", "csv", "parquet")
_BY_SUFFIX = {".jsonl": "jsonl", ".xml": "bioc", ".json": "bioc"} | {f".{v}": v for v in _VIEWS}


def add_output_flags(parser: _ActionsContainer) -> None:
    add = parser.add_argument
    add("--to", choices=(*ANNOTATION_FORMATS, *_VIEWS), help="default: by DEST's extension")
    add("--anchor", help="the entity type that has a row of the table per mention")
    add("--gold", type=Path, help="with --to html, mark missed and spurious relations against this")


def output_format(args: Namespace) -> str:
    format: str | None = args.to or _BY_SUFFIX.get(Path(args.out).suffix.lower())
    if format is None:
        raise MedrelError(f"give --to, or an output that ends in {', '.join(_BY_SUFFIX)}.")
    if args.gold is not None and format != "html":
        raise MedrelError("--gold marks errors on the review page, so it needs --to html.")
    return format
