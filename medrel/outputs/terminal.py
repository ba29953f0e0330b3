"""The tables in short, for reading in a terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from medrel.inputs.notes import printable
from medrel.outputs.findings import DOSING_ROLES, Findings
from medrel.outputs.medications import MedicationTable
from medrel.outputs.table_records import Column, Row, leading_cells

Shown = dict[str, list[str]]
"""A row's lines of text, by heading."""

_STYLES = {"active": "green", "stopped": "yellow", "allergy": "red"}
_DOSING, _DAILY = "dosing", "daily dose"


def print_note(
    findings: Findings, table: MedicationTable, kept: Sequence[str], console: Console
) -> None:
    """Print a note's rows. Strength, form, route and the like share one column."""
    note_id, *values = leading_cells(findings.note, kept)
    labelled = (f"{name}: {value}" for name, value in zip(kept, values, strict=True) if value)
    drug_column = table.own_columns.get(table.schema.drug or "")
    by_drug = table.anchor == table.schema.drug
    dosing = {r.column for r in table.schema.relation_types if by_drug and r.role in DOSING_ROLES}
    rows = []
    for row in table.rows(findings.note):
        cells = table.cells(findings.quoter, row)
        shown = {name: [text for text, _ in cells[name]] for name in cells if name not in dosing}
        mentions = (value.entity.id for _, value in cells.get(drug_column or "", ()))
        drugs = [findings.medications[id] for id in mentions if id in findings.medications]
        parts = (cell for name in cells if name in dosing for cell in cells[name])
        in_order = sorted(parts, key=lambda cell: cell[1].entity.spans)
        shown[_DOSING] = [" ".join(text for text, _ in in_order)]
        if in_order and drugs and len(drugs[0].parts.get("strength", ())) > 1:
            # Only the words between them tell an old dose from a new one.
            shown[_DOSING] = [findings.sig(drugs[0])]
        shown["status"] = [drug.status or "" for drug in drugs]
        shown[_DAILY] = [_daily_dose(asdict(drug.prescription)) for drug in drugs if by_drug]
        rows.append(shown)
    headings = list(table.columns)
    after = headings.index(drug_column) + 1 if drug_column else 0
    headings[after:after] = ["status", _DOSING, _DAILY]
    _print("  ".join([str(note_id), *labelled]), list(dict.fromkeys(headings)), rows, console)


def print_patients(columns: Sequence[Column], rows: Iterable[Row], console: Console) -> None:
    """Print the patient table, one patient at a time."""
    records = (dict(zip((column.name for column in columns), row, strict=True)) for row in rows)
    person = None
    for person, drugs in groupby(records, key=lambda record: record["person_id"]):
        shown = list(map(_patient_row, drugs))
        _print(f"patient {person}", list(shown[0]), shown, console)
    if person is None:
        console.print("nothing found")


def _patient_row(record: dict[str, Any]) -> Shown:
    status, dose, end = record["status"] or "", _daily_dose(record), record["course_end_date"]
    return {
        "drug": [record["ingredient"] or record["drug"]],
        "status": [status, "allergy" if record["allergy"] and status != "allergy" else ""],
        "date": [str(record["status_date"])],
        _DAILY: [
            f"was {dose}" if dose and status != "active" else dose,
            f"until {end}" if end else "",
        ],
        **{name: (record[name] or "").split("; ") for name in ("reason", "ade", "stopped_for")},
    }


def _daily_dose(dose: dict[str, Any]) -> str:
    if dose["daily_dose"] is None:
        return "as needed" if dose["as_needed"] else ""
    # Methotrexate's weekly dose must never read as a daily one.
    days = dose["days_between_doses"]
    amounts = [dose[name] for name in ("daily_dose", "daily_dose_max") if dose[name] is not None]
    if days:
        amounts = [_over(days, amount) for amount in amounts]
    text = "-".join(f"{amount:,.4f}".rstrip("0").rstrip(".") for amount in amounts)
    return f"{text} {dose['daily_dose_unit']}" + (f" per {days:.3g} days" if days else "")


def _over(days: float, daily: float) -> float:
    """The amount in several days, without the error of rounding it to a daily one."""
    total, error = daily * days, (daily + days) * 5e-5
    return next((x for n in range(4) if abs((x := round(total, n)) - total) <= error), total)


def _print(title: str, headings: list[str], rows: list[Shown], console: Console) -> None:
    """Print the filled columns as a grid, or as a list where a grid would break words.

    Cells are `Text`, so that a note's brackets are not markup.
    """
    heading = Text(printable(title), style="bold")
    if not rows:
        console.print(heading, "nothing found", sep=": ")
        return
    console.print(heading)
    headings = [name for name in headings if any(any(row.get(name, ())) for row in rows)]
    labels = [Text(printable(name)) for name in headings]
    cells = [[_cell(name, row.get(name, [])) for name in headings] for row in rows]
    widths = _widths(list(zip(labels, *cells, strict=True)), console.width - 3 * len(labels) - 1)
    if widths is not None:
        grid = Table(box=box.SQUARE, show_lines=True)
        for label, width in zip(labels, widths, strict=True):
            grid.add_column(label, width=width, overflow="fold")
        for row_cells in cells:
            grid.add_row(*row_cells)
    else:
        grid = Table(box=box.SQUARE, show_header=False)
        grid.add_column(style="bold", no_wrap=True)
        grid.add_column(overflow="fold")
        for row_cells in cells:
            for label, cell in zip(labels, row_cells, strict=True):
                if cell:
                    grid.add_row(label, cell)
            grid.add_section()
    console.print(grid)


def _cell(heading: str, lines: list[str]) -> Text:
    text = "\n".join(map(printable, lines)).rstrip()
    return Text(text, style=_STYLES.get(text, "") if heading == "status" else "")


def _widths(columns: list[tuple[Text, ...]], room: int) -> list[int] | None:
    """Share `room` among the columns, or give None if their longest words do not fit."""

    def longest(column: tuple[Text, ...], separator: str | None) -> int:
        pieces = (piece for cell in column for piece in cell.plain.split(separator))
        return max((Text(piece).cell_len for piece in pieces), default=1)

    widths = [longest(column, None) for column in columns]
    wanted = [longest(column, "\n") for column in columns]
    if sum(widths) > room:
        return None
    for _ in range(min(room, sum(wanted)) - sum(widths)):
        short = (n for n, width in enumerate(widths) if width < wanted[n])
        widths[min(short, key=widths.__getitem__)] += 1
    return widths
