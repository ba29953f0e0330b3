"""A note's medication table, for reading in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from medrel.document import Document
from medrel.inputs.notes import printable
from medrel.outputs.medications import MedicationTable


def print_medications(note: Document, table: MedicationTable, console: Console) -> None:
    """Only the filled columns. Cells are `Text`, so that a note's brackets are not markup."""
    document = note
    kept = (f"{name}: {value}" for name, value in note.meta.items())
    heading = Text(printable("  ".join([document.id, *kept])), style="bold")
    rows = [table.cells(document, row) for row in table.rows(document)]
    if not rows:
        console.print(heading, "nothing found", sep=": ")
        return
    columns = [column for column in table.columns if any(column in row for row in rows)]
    grid = Table(box=box.SQUARE, show_lines=True)
    for column in columns:
        grid.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        cells = (row.get(column, ()) for column in columns)
        grid.add_row(*(Text("\n".join(printable(text) for text, _ in cell)) for cell in cells))
    console.print(heading)
    console.print(grid)
