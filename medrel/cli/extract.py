"""Find medications and their links in notes, and write a table, a review page or annotations."""

from __future__ import annotations

import logging
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from medrel.cli.output_flags import add_output_flags, output_of
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.inputs.columns import DEFAULT_ENCODING, DIALECTS, ReadOptions

if TYPE_CHECKING:
    from medrel.extraction import Extractor
    from medrel.extraction.destination import Destination
    from medrel.extraction.models import Models
    from medrel.inputs.notes import Source
    from medrel.outputs.output import Output

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if every note was done, 1 if some were reported, 2 on failure."
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a text file, a folder of them, a CSV, TSV, Excel, JSON or Parquet export, annotated "
        "notes, or - for standard input",
    )
    parser.add_argument(
        "--uncertain",
        type=_count,
        metavar="N",
        help="write only the N notes that are most worth correcting",
    )
    add = parser.add_argument_group(
        "models", "Each is starter, a folder or a hub name."
    ).add_argument
    add("--model", metavar="M", help="does every job, from the text alone (default: starter)")
    add("--entity_model", metavar="E", help="finds mentions")
    add("--relation_model", metavar="R", help="links E's mentions, or without E those of SOURCE")
    add(
        "--no_starter_attributes",
        dest="starter_attributes",
        action="store_false",
        help="do not let the starter set status and assertion where your models set none",
    )
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--hub_dir", help="the local hub (default: $MEDREL_HUB, or your own)")

    add = parser.add_argument_group("input").add_argument
    add("--text_column", metavar="NAME", help="default: note_text, text, ...")
    add("--id_column", metavar="NAME", help="default: note_id, id, ...")
    add(
        "--keep_columns",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="columns to carry through, separated by spaces or commas",
    )
    add("--encoding", default=DEFAULT_ENCODING, help="of text files and exports (default: UTF-8)")
    add("--dialect", choices=DIALECTS, help="how an export quotes its text (default: csv)")
    add_output_flags(parser, needs_out=False)


def run(args: Namespace) -> int:
    from medrel.extraction import Extractor
    from medrel.extraction.models import Models
    from medrel.extraction.sources import NotesToRead, with_columns

    if args.out is None and (args.to or args.gold):
        raise MedrelError("--to and --gold need --out")
    output = output_of(args)
    if args.uncertain and output.needs_patients:
        raise MedrelError(
            "--uncertain picks single notes to correct, which say too little of a patient. "
            "Write them with --to label-studio, brat or jsonl."
        )
    models = Models.find(
        args.entity_model, args.relation_model, args.model, args.starter_attributes, args.hub_dir
    )
    notes = NotesToRead(_source(args), _read_options(args), models.need_mentions)
    # The source and the destination are checked first, because loading models can take seconds.
    with notes.open() as source:
        output = with_columns(output, source)
        dest = None if args.out is None else _destination(args, output, source, models)
        extractor = Extractor.from_pretrained(**models.keywords, device=args.device)
        output = notes.surveyed(output, extractor.schema)
        if dest is None:
            reported = _print(extractor, source, output, args.uncertain)
        else:
            reported = _write(extractor, source, output, args.uncertain, dest, models)
    return 1 if reported else 0


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def _source(args: Namespace) -> str:
    from medrel.inputs.sources import STDIN

    if args.source != STDIN and not os.path.lexists(args.source):
        raise MedrelError(f"{args.source} does not exist")
    return str(args.source)


def _read_options(args: Namespace) -> ReadOptions:
    kept = [name.strip() for names in args.keep_columns for name in names.split(",")]
    return ReadOptions(
        text_column=args.text_column,
        id_column=args.id_column,
        keep_columns=list(filter(None, kept)),
        encoding=args.encoding,
        person_column=args.person_column,
        date_column=args.date_column,
        dialect=args.dialect,
    )


def _destination(args: Namespace, output: Output, source: Source, models: Models) -> Destination:
    from medrel.extraction.destination import Destination
    from medrel.inputs.sources import STDIN

    dest = Destination(args.out, output.format)
    # /dev/stdin leads to the file that the shell redirected, if there is one.
    dest.check_apart("/dev/stdin" if args.source == STDIN else args.source, source.is_text_folder)
    for other in filter(None, (args.gold, *args.vocabulary, *models.folders)):
        dest.check_apart(other)
    dest.check_free()
    return dest


def _print(extractor: Extractor, source: Source, output: Output, uncertain: int | None) -> int:
    from rich.console import Console

    from medrel.extraction.batch import unless_all_fail
    from medrel.extraction.progress import Tally, say

    tally = Tally()
    results = unless_all_fail(tally.counting(extractor.results(source)), None)
    notes = (result for result in results if isinstance(result, Document))
    output.print(_chosen(notes, uncertain), Console(highlight=False))
    if tally.total != 1:
        say(tally.summary())
    return tally.reported


def _write(
    extractor: Extractor,
    source: Source,
    output: Output,
    uncertain: int | None,
    dest: Destination,
    models: Models,
) -> int:
    from medrel.extraction.batch import good_notes, unless_all_fail
    from medrel.extraction.progress import Tally, say

    tally = Tally()
    with tally.with_bar(source), dest.writing(models.fingerprint()) as journal:
        results = tally.counting(extractor.results(source, journal), journal)
        with closing(good_notes(unless_all_fail(results, dest), dest)) as notes:
            count = output.write(_chosen(notes, uncertain), dest.staged, dest.name)
    if journal.unused:
        logger.warning(
            "%s of the unfinished run's results were not used: their notes have changed or gone, "
            "or they were damaged",
            f"{journal.unused:,}",
        )
    main_file = dest.format.main_file
    written = str(Path(dest.name, main_file)) if main_file else dest.name
    if uncertain:
        written = f"the {count:,} most worth correcting to {written}"
    report = f" and {dest.errors.name}" if tally.reported else ""
    say(f"{tally.summary()}. Wrote {written}{report}")
    return tally.reported


def _chosen(notes: Iterator[Document], uncertain: int | None) -> Iterator[Document]:
    from medrel.extraction.uncertainty import most_uncertain

    return notes if uncertain is None else most_uncertain(notes, uncertain)
