"""JSON Lines: one object per note, medrel's own documents included."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa

from medrel.errors import MedrelError
from medrel.inputs.columns import ReadOptions, choose_columns
from medrel.inputs.notes import KeptTypes
from medrel.inputs.tables.delimited import decoded
from medrel.inputs.tables.reader import Row

ROWS_THAT_NAME_COLUMNS = 1000
"""Writers omit null values, so the first row alone may lack a column."""


def parse_object(line: str) -> dict[str, Any] | None:
    """The object on `line`, with decimal numbers as typed."""
    try:
        value = json.loads(line.lstrip("\ufeff"), parse_float=str, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class JsonLinesExport:
    def __init__(self, file: IO[bytes], name: str, options: ReadOptions, entities: bool) -> None:
        self._file, self._name, self._options, self._entities = file, name, options, entities
        names: dict[str, None] = {}
        has_lines = False
        for _, line in islice(self._lines(), ROWS_THAT_NAME_COLUMNS):
            if not has_lines and "\0" in line:
                raise MedrelError(f"{name} {options.decoding_advice()}")
            has_lines = True
            names.update(dict.fromkeys(parse_object(line) or ()))
        if not names:
            found = "no line holds one (is it a JSON array?)" if has_lines else "it is empty"
            raise MedrelError(f"{name} should have one JSON object per line, but {found}")
        self.columns = choose_columns(list(names), options, name)
        self.kept_types: KeptTypes = dict.fromkeys(self.columns.kept, pa.string())

    def rows(self) -> Iterator[Row]:
        for number, line in self._lines():
            place, cells = f"line {number}", parse_object(line)
            if cells is None:
                yield Row(place, problem="is not a JSON object")
            elif self.columns.text not in cells:
                yield Row(place, cells, f"has no {self.columns.text!r} key")
            elif self._entities and "entities" in cells:
                yield Row(place, cells, annotations=json.loads(line.lstrip("\ufeff")))
            else:
                yield Row(place, cells)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with decoded(self._file, self._options, self._name) as text:
            yield from ((number, line) for number, line in enumerate(text, 1) if line.strip())
