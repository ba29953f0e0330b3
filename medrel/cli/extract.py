"""Find medications and their links in notes, and write a table, a review page or annotations."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from medrel.cli.output_flags import OUT_HELP, add_output_flags, output_format
from medrel.errors import MedrelError

if TYPE_CHECKING:
    from medrel.extraction import Extractor
    from medrel.extraction.destination import Destination
    from medrel.inputs.notes import Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if every note was done, 1 if some were reported, 2 on failure."
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a text file, a folder of them, a CSV, TSV, JSONL or Parquet export, annotated notes, "
        "or - for standard input",
    )
    models = parser.add_argument_group("models")
    models.add_argument(
        "--entity_model",
        metavar="E",
        help="a folder or hub name (default: link the entities that SOURCE has)",
    )
    models.add_argument("--relation_model", metavar="R", help="a folder or hub name")
    models.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    models.add_argument("--hub_dir", help="the local hub (default: $MEDREL_HUB, or your own)")

    reading = parser.add_argument_group("input")
    reading.add_argument("--text_column", metavar="NAME", help="default: note_text, text, ...")
    reading.add_argument("--id_column", metavar="NAME", help="default: note_id, id, ...")
    reading.add_argument(
        "--keep_columns",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="columns to carry through, separated by spaces or commas",
    )
    reading.add_argument("--encoding", help="of text files and exports (default: UTF-8)")

    writing = parser.add_argument_group("output")
    writing.add_argument("--out", metavar="DEST", help=f"{OUT_HELP} (default: print the tables)")
    add_output_flags(writing)


def run(args: Namespace) -> int:
    from medrel.extraction import Extractor
    from medrel.inputs.columns import DEFAULT_ENCODING, ReadOptions
    from medrel.inputs.sources import open_source

    if args.entity_model is None and args.relation_model is None:
        raise MedrelError("give --entity_model, --relation_model or both")
    if args.out is None and (args.to or args.gold):
        raise MedrelError("--to and --gold need --out")
    kept = [name.strip() for names in args.keep_columns for name in names.split(",")]
    options = ReadOptions(
        args.text_column,
        args.id_column,
        list(filter(None, kept)),
        args.encoding or DEFAULT_ENCODING,
    )
    # The source and the destination are checked first, because loading the models takes seconds.
    with open_source(args.source, options, entities=args.entity_model is None) as source:
        dest = None if args.out is None else _destination(args, source)
        extractor = Extractor.from_pretrained(
            args.entity_model, args.relation_model, device=args.device, hub_dir=args.hub_dir
        )
        source = extractor.checked(source)
        if dest is None:
            reported = _print_tables(args, extractor, source)
        else:
            reported = _write(args, extractor, source, dest)
    return 1 if reported else 0


def _destination(args: Namespace, source: Source) -> Destination:
    from medrel.extraction.destination import Destination
    from medrel.inputs.sources import STDIN
    from medrel.outputs.writers import check_kept_columns

    dest = Destination(args.out, output_format(args))
    check_kept_columns(dest.format, source.kept)
    # /dev/stdin leads to the file that the shell redirected, if there is one.
    dest.check_apart("/dev/stdin" if args.source == STDIN else args.source, source.is_text_folder)
    if args.gold is not None:
        dest.check_apart(args.gold)
    for folder in _model_folders(args):
        if folder is not None:
            dest.check_apart(folder)
    dest.check_free()
    return dest


def _model_folders(args: Namespace) -> list[Path | None]:
    from medrel import hub

    names = (args.entity_model, args.relation_model)
    return [None if name is None else hub.resolve(name, "models", args.hub_dir) for name in names]


def _print_tables(args: Namespace, extractor: Extractor, source: Source) -> int:
    from rich.console import Console

    from medrel.document import Document
    from medrel.extraction.chunks import chunks
    from medrel.extraction.progress import Tally
    from medrel.outputs.medications import MedicationTable
    from medrel.outputs.terminal import print_medications

    table = MedicationTable(extractor.schema, args.anchor)
    console, tally = Console(highlight=False), Tally(source, bar=False)
    for chunk in chunks(source.items):
        for result in extractor.annotate(chunk):
            tally.add(result)
            if isinstance(result, Document):
                print_medications(result, table, console)
    if tally.done + tally.reported != 1:
        tally.say(tally.summary())
    return tally.reported


def _write(args: Namespace, extractor: Extractor, source: Source, dest: Destination) -> int:
    from medrel.extraction.batch import models_fingerprint, run_batch
    from medrel.extraction.progress import Tally
    from medrel.formats import read_documents
    from medrel.outputs.medications import MedicationTable
    from medrel.outputs.writers import Output

    gold = None if args.gold is None else {note.id: note for note in read_documents(args.gold)}
    output = Output(dest.format, MedicationTable(extractor.schema, args.anchor), source.kept, gold)
    models = models_fingerprint(*_model_folders(args))
    with Tally(source) as tally:
        run_batch(extractor, models, source, output, dest, tally.add)
    written = Path(dest.name, "index.html") if dest.format == "html" else dest.name
    report = f" and {dest.errors.name}" if tally.reported else ""
    tally.say(f"{tally.summary()}. Wrote {written}{report}")
    return tally.reported
