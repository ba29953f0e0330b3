"""The `medrel` command.

Each subcommand is a module with a one-line docstring, `add_arguments(parser)` and `run(args)`.
"""

import argparse
import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import medrel
from medrel.cli.startup import collect_garbage_rarely
from medrel.errors import exit_on_error

COMMANDS = ("extract", "convert", "score", "compare", "export", "hub")


def main(argv: Sequence[str] | None = None) -> int:
    collect_garbage_rarely()
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(prog="medrel", description=medrel.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"medrel {medrel.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    modules = {
        name: import_module(f"medrel.cli.{name}")
        for name in (argv[:1] if argv and argv[0] in COMMANDS else COMMANDS)
    }
    for name, module in modules.items():
        summary = module.__doc__
        module.add_arguments(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a name's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    with _warnings_on_stderr(), exit_on_error():
        return int(modules[argv[0]].run(args))


@contextmanager
def _warnings_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("medrel")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
