"""A table as Arrow batches, and as a Parquet file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from medrel.files import atomic_file
from medrel.outputs.table_records import Column, Kind, Row

ROWS_PER_BATCH = 1000
BATCHES_PER_ROW_GROUP = 10
_TYPES: dict[Kind, pa.DataType] = {
    "text": pa.string(),
    "number": pa.float64(),
    "probability": pa.float64(),
    "flag": pa.bool_(),
    "date": pa.date32(),
    "spans": pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32())])),
}


def schema_for(columns: Sequence[Column]) -> pa.Schema:
    """The Arrow types of a table's columns."""
    return pa.schema(
        (c.name, pa.list_(_TYPES[c.kind]) if c.is_list else _TYPES[c.kind]) for c in columns
    )


def batches(
    columns: Sequence[Column], rows: Iterable[Row], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """The rows in batches. Kept columns come as text, and are cast to their types in `schema`."""
    given, rows = schema_for(columns).types, iter(rows)
    while batch := list(islice(rows, ROWS_PER_BATCH)):
        typed = zip(zip(*batch, strict=True), given, schema.types, strict=True)
        arrays = [pa.array(cells, kind).cast(wanted) for cells, kind, wanted in typed]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def write_parquet(schema: pa.Schema, table: Iterator[pa.RecordBatch], dest: Path) -> None:
    """Write batches as they come."""
    import pyarrow.parquet as pq

    with atomic_file(dest, binary=True) as file, pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(table, BATCHES_PER_ROW_GROUP)):
            writer.write_table(pa.Table.from_batches(group))
