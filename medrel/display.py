"""Tables and cards for a terminal and for Markdown, in which users' names stay text."""

import re
from collections.abc import Iterable, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from rich import box
from rich.console import Console
from rich.table import Table


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table with names in the first column, and figures in the others."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left")
    for row in rows:
        table.add_row(*row)
    # Names are the user's text, not markup; and a narrow terminal must not cut a figure.
    console = Console(markup=False, emoji=False, highlight=False, width=1000)
    console.print(table)
    console.print()


def card_template(package: str) -> Template:
    environment = Environment(
        loader=PackageLoader(package, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = _plain
    return environment.get_template("card.md.jinja")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_plain, line))} |" for line in lines)


def _plain(text: object) -> str:
    return re.sub(r"([\\`*\[\]<>|&!~$]|\b_|_\b)", r"\\\1", " ".join(str(text).split()))
