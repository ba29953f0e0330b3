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
from medrel.cli.startup import check_training_extra, collect_garbage_rarely
from medrel.errors import exit_on_crash, exit_on_error

COMMANDS = ("extract", "convert", "score", "compare", "export", "hub")


def main(argv: Sequence[str] | None = None) -> int:
    collect_garbage_rarely()
    with exit_on_crash(), exit_on_error():
        return _run(sys.argv[1:] if argv is None else list(argv))


def _run(argv: list[str]) -> int:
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
    if args.command == "export":
        check_training_extra("medrel export")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a name's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    with _log_on_stderr():
        return int(modules[args.command].run(args))


class _Messages(logging.Handler):
    """Prints to the current `sys.stderr`, which a progress bar replaces while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def _log_on_stderr() -> Iterator[None]:
    """Show medrel's warnings, and what it says of the models and columns that it uses."""
    handler, logger = _Messages(), logging.getLogger("medrel")
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
