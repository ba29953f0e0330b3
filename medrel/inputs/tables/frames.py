"""pandas, Polars and Arrow tables that are already in memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from medrel.inputs.columns import USUAL_IDS, ReadOptions, present
from medrel.inputs.tables.arrow import ROWS_PER_READ, ArrowTable, clear_errors

_NAME = "the table"


class FrameTable(ArrowTable):
    """The rows of a table in memory."""

    def __init__(self, table: pa.Table, name: str, options: ReadOptions) -> None:
        super().__init__(table.schema, name, options)
        self._table = table

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        positions = [self.names.index(name) for name in names]
        yield from self._table.select(positions).to_batches(ROWS_PER_READ)


def arrow_table(frame: Any, options: ReadOptions) -> FrameTable:
    """A table from anything that exports an Arrow stream, or from a dict of columns."""
    with clear_errors(_NAME):
        return FrameTable(pa.table(frame), _NAME, options)


def pandas_table(frame: Any, options: ReadOptions) -> tuple[FrameTable, ReadOptions]:
    """A DataFrame or a Series as a table, and the options that read its index as the ids.

    Named levels of the index are columns too. A DataFrame's own id column comes first.
    """
    index, is_series = frame.index, frame.ndim == 1
    if is_series:
        frame = frame.to_frame(options.text_column or "note_text")
    columns = [(str(name), column) for name, column in frame.items()]
    levels = [level for level in index.names if level is not None and level not in frame.columns]
    columns += [(str(level), index.get_level_values(level)) for level in levels]
    names = [name for name, _ in columns]
    is_default = not levels and list(index) == list(range(len(index)))
    has_ids = options.id_column or present(names, USUAL_IDS)
    if not has_ids and (is_series or (index.is_unique and not is_default)):
        if index.nlevels > 1 or not levels:
            ids = index.map(lambda key: "/".join(map(str, key))) if index.nlevels > 1 else index
            columns.append(("the index", ids))
        options = replace(options, id_column=columns[-1][0])
    arrays = [_array(column) for _, column in columns]
    table = pa.Table.from_arrays(arrays, [name for name, _ in columns])
    return FrameTable(table, "the Series" if is_series else "the DataFrame", options), options


def _array(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError):
        # Objects of several types, as a CSV file would hold them. Surrogates spoil only their row.
        cells = zip(column, column.isna(), strict=True)
        raw = [None if null else str(v).encode(errors="surrogatepass") for v, null in cells]
        return pa.array(raw, pa.large_binary())
