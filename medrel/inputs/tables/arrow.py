"""Parquet files and Arrow tables, read a few rows at a time and only in the columns needed."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from medrel.errors import MedrelError
from medrel.inputs.columns import Columns, ReadOptions
from medrel.inputs.notes import KeptTypes
from medrel.inputs.tables.table import Opener, Row, Table, number_text

ROWS_PER_READ = 128
_EXACT = (pa.types.is_integer, pa.types.is_boolean)
_RESTORED = (pa.types.is_floating, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp)
"""Types that travel as text and are cast back for Parquet output."""
_STRINGS = (pa.types.is_string, pa.types.is_large_string)
_BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)
_MANTISSA_BITS = {16: 11, 32: 24, 64: 53}


class ArrowTable(Table):
    """A table with typed columns. Subclasses say where its batches come from."""

    def __init__(self, schema: pa.Schema, name: str, options: ReadOptions) -> None:
        self.name, self.names, self._encoding = name, schema.names, options.encoding
        self._types = {field.name: _value_type(field.type) for field in schema}

    def types(self, columns: Columns) -> KeptTypes:
        types = {name: self._types[name] for name in columns.read if name in self._types}
        for name, kind in types.items():
            if pa.types.is_nested(kind) or (name == columns.text and _is_typed(kind)):
                raise MedrelError(f"{self.name}: column {name!r} holds {kind}, not text")
        return {name: kind for name, kind in types.items() if _is_typed(kind)}

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        names = [n for n in columns.read if n in self._types and not self._types[n].num_fields]
        keys, number = (columns.id, columns.person, columns.line), 0
        with clear_errors(self.name):
            for batch in self._batches(names):
                values = (self._values(batch[name], name in keys) for name in names)
                for cells in zip(*values, strict=True):
                    number += 1
                    yield Row(f"{self.name}, row {number}", dict(zip(names, cells, strict=True)))

    def _batches(self, names: list[str]) -> Iterator[Any]:
        """Runs of rows, each of which gives a column for a name."""
        raise NotImplementedError

    def _values(self, column: pa.Array, is_key: bool) -> list[Any]:
        kind = _value_type(column.type)
        if pa.types.is_dictionary(column.type):
            # Arrow cannot take from Polars' string views.
            plain = pa.large_string() if pa.types.is_string_view(kind) else kind
            column = column.dictionary.cast(plain).take(column.indices)
        if any(test(kind) for test in (*_STRINGS, *_EXACT)):
            with suppress(UnicodeError):  # Below, bytes that are not UTF-8 spoil only their row.
                return list(column.to_pylist())
        if isinstance(kind, pa.UuidType):
            return [value and str(value) for value in column.to_pylist()]
        if pa.types.is_timestamp(kind):
            column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
        is_bytes = any(test(kind) for test in _BYTES)
        raw = (column if is_bytes else column.cast(pa.large_string())).cast(pa.large_binary())
        encoding = self._encoding if is_bytes else "utf-8"
        texts = [v if v is None else v.decode(encoding, "surrogateescape") for v in raw.to_pylist()]
        if pa.types.is_floating(kind):
            limit = 2 ** _MANTISSA_BITS[kind.bit_width]
            return [None if t in (None, "nan") else number_text(t, limit) for t in texts]
        if is_key and pa.types.is_decimal(kind):
            return [text and number_text(text) for text in texts]
        return texts


class ParquetTable(ArrowTable):
    """The rows of a Parquet file."""

    def __init__(self, opener: Opener, name: str, options: ReadOptions) -> None:
        self._opener = opener
        with clear_errors(name), self._open() as file:
            super().__init__(file.schema_arrow, name, options)

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            yield from file.iter_batches(ROWS_PER_READ, columns=names, use_threads=False)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self._opener() as file:
            # Unbuffered, a whole row group is read at once, and one may hold every note.
            # In nanoseconds, Spark's dates after the year 2262 would wrap around.
            yield pq.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )


@contextmanager
def clear_errors(name: str) -> Iterator[None]:
    """Replace Arrow's messages, which can quote cells."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise MedrelError(
            f"{name} cannot be read as a Parquet or Arrow table ({type(error).__name__}). "
            "It may be damaged or not fully copied."
        ) from None


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_typed(kind: pa.DataType) -> bool:
    return any(test(kind) for test in (*_EXACT, *_RESTORED))
