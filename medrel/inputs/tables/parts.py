"""One export in several files or sheets, as Spark, Athena and warehouses write it."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote

from medrel.errors import MedrelError
from medrel.inputs.columns import Columns
from medrel.inputs.notes import KeptTypes
from medrel.inputs.tables.table import Row, Table

Partition = Mapping[str, str | None]
"""The cells that all rows of a part share."""


def partition_of(path: str) -> Partition:
    """The columns that Hive's folder names hold, as in `year=2026/part-0`."""
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


class Parts(Table):
    """Several files read as one table, each with the values of its partition."""

    def __init__(self, parts: Sequence[tuple[Table, Partition]], name: str) -> None:
        self._parts, self.name = parts, name
        first = parts[0][0]
        self.person_column, self.date_column = first.person_column, first.date_column
        names = [
            [*table.names, *(n for n in shared if n not in table.names)] for table, shared in parts
        ]
        fixed = [
            (t, set(own)) for (t, _), own in zip(parts, names, strict=True) if t.has_fixed_columns
        ]
        for table, own in fixed:
            if own != fixed[0][1]:
                raise MedrelError(
                    f"{fixed[0][0].name} and {table.name} each look like a table, but differ in "
                    "their columns, so they are not parts of one export. Name each on its own."
                )
        others = dict.fromkeys(name for own in names for name in own if name not in names[0])
        self.names = [*names[0], *others]

    def types(self, columns: Columns) -> KeptTypes:
        for table, shared in self._parts:
            needed = {columns.text, *(columns.read if table.has_fixed_columns else ())}
            if missing := needed.difference(table.names, shared):
                raise MedrelError(f"{table.name} has no column {min(missing)!r}, as others have.")
        first, *others = (table.types(columns) for table, _ in self._parts)
        return {n: kind for n, kind in first.items() if all(o.get(n) == kind for o in others)}

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        for table, shared in self._parts:
            for row in table.rows(columns):
                yield replace(row, cells={**shared, **row.cells}) if shared else row
