"""Parquet, read a few rows at a time and only in the columns needed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from medrel.errors import MedrelError
from medrel.inputs.columns import ReadOptions, choose_columns
from medrel.inputs.notes import KeptTypes
from medrel.inputs.tables.reader import Row

MAGIC = b"PAR1"
ROWS_PER_READ = 64
_EXACT = (pa.types.is_integer, pa.types.is_boolean)
_RESTORED = (pa.types.is_floating, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp)
"""Types that travel as text and are cast back for Parquet output."""


class ParquetExport:
    def __init__(self, parts: Sequence[IO[bytes] | Path], name: str, options: ReadOptions) -> None:
        """There are several parts where Spark or a warehouse wrote the export as a folder."""
        self._parts, self._name, self._encoding = parts, name, options.encoding
        with self._clear_errors():
            schema, *others = (pq.read_schema(part) for part in parts)
        if not all(schema.equals(other) for other in others):
            raise MedrelError(f"the Parquet files in {name} differ in their columns. Name one.")
        self.columns = columns = choose_columns(schema.names, options, name)
        self._names = [n for n in (columns.text, columns.id, *columns.kept) if n is not None]
        types = {column: _value_type(schema.field(column).type) for column in self._names}
        for column, kind in types.items():
            if pa.types.is_nested(kind) or (column == columns.text and _is_typed(kind)):
                raise MedrelError(f"{name}: column {column!r} holds {kind}, not text")
        self.kept_types: KeptTypes = {
            column: types[column] if _is_typed(types[column]) else pa.string()
            for column in columns.kept
        }

    def rows(self) -> Iterator[Row]:
        with self._clear_errors():
            for number, cells in enumerate(self._cells(), 1):
                yield Row(f"row {number}", dict(zip(self._names, cells, strict=True)))

    def _cells(self) -> Iterator[tuple[Any, ...]]:
        for part in self._parts:
            # Unbuffered, a whole row group is read at once, and one may hold every note.
            with pq.ParquetFile(part, buffer_size=1 << 20, pre_buffer=False) as file:
                for batch in file.iter_batches(
                    ROWS_PER_READ, columns=self._names, use_threads=False
                ):
                    yield from zip(*(self._values(batch[n]) for n in self._names), strict=True)

    def _values(self, column: pa.Array) -> list[Any]:
        kind = _value_type(column.type)
        column = column.cast(kind)
        if any(test(kind) for test in _EXACT):
            return list(column.to_pylist())
        if isinstance(kind, pa.UuidType):
            return [value and str(value) for value in column.to_pylist()]
        if pa.types.is_timestamp(kind):
            column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
        is_bytes = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
        raw = (column if is_bytes else column.cast(pa.large_string())).cast(pa.large_binary())
        encoding = self._encoding if is_bytes else "utf-8"
        return [v if v is None else v.decode(encoding, "surrogateescape") for v in raw.to_pylist()]

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            # Arrow's messages can quote cells.
            raise MedrelError(
                f"{self._name} cannot be read as Parquet ({type(error).__name__}). "
                "It may be damaged or not fully copied."
            ) from None


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_typed(kind: pa.DataType) -> bool:
    return any(test(kind) for test in (*_EXACT, *_RESTORED))
