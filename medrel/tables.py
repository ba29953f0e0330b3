"""Tables for a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Names go in the first column, and figures in the others."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left")
    for row in rows:
        table.add_row(*row)
    # Names are the user's text, not markup; and a narrow terminal must not cut a figure.
    console = Console(markup=False, emoji=False, highlight=False, width=1000)
    console.print(table)
    console.print()
