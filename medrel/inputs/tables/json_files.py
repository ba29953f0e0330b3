"""JSON: an object per note, on lines or in an array. medrel's own JSONL is one such file."""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import IO, Any

from medrel.document import MAX_NOTE_CHARACTERS
from medrel.errors import MedrelError
from medrel.formats.json_lines import Line, json_lines
from medrel.formats.origin import OWN_KEY, is_stamp
from medrel.inputs.columns import Columns, ReadOptions, has_key
from medrel.inputs.tables.table import Opener, Row, Table, decoded, number_text

ROWS_THAT_NAME_COLUMNS = 1000
"""Writers omit null values, so the first row alone may lack a column."""
MAX_VALUE_CHARACTERS = 50 * MAX_NOTE_CHARACTERS
START = re.compile(r'[\s\ufeff]*(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
"""How a file of JSON objects begins, and no note does."""

_DECODER = json.JSONDecoder(parse_float=number_text, parse_constant=lambda _: None)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff,]*")
_BLOCK = 1 << 16

_Object = tuple[str, dict[str, Any] | None, str | None]
"""A place, and the object there or why there is none."""


class JsonTable(Table):
    """The objects of a JSON or JSONL file, as rows."""

    has_fixed_columns = False

    def __init__(self, opener: Opener, name: str, options: ReadOptions, entities: bool) -> None:
        self._opener, self.name, self._options, self._entities = opener, name, options, entities
        with decoded(opener, options, name) as text:
            lines = iter(lambda: text.readline(_BLOCK), "")
            start = next(filter(None, (line.strip("\ufeff \t\r\n") for line in lines)), "")
        if "\0" in start:
            raise MedrelError(f"{name} {options.decoding_advice()}")
        self._has_lines = not start.startswith("[") and not re.fullmatch(r"\{|.*[\[{]", start)
        names: dict[str, None] = {}
        with closing(self._objects()) as objects:
            for _, record, _ in islice(objects, ROWS_THAT_NAME_COLUMNS):
                names.update(dict.fromkeys(record or ()))
                if record and is_stamp(own := record.get(OWN_KEY, {})):
                    del names[OWN_KEY]
                    self.person_column = own.get("person_column")
                    self.date_column = own.get("date_column")
        if not names:
            found = "has none" if start else "is empty"
            raise MedrelError(f"{name} should have a JSON object for each note, but {found}")
        self.names = list(names)

    def rows(self, columns: Columns) -> Generator[Row, None, None]:
        for place, record, problem in self._objects():
            if record is None:
                yield Row(place, {}, problem)
            elif columns.text not in record:
                yield Row(place, record, f"has no {columns.text!r} key")
            else:
                is_linked = self._entities and "entities" in record
                yield Row(place, record, None, record if is_linked else None)

    def _objects(self) -> Generator[_Object, None, None]:
        with decoded(self._opener, self._options, self.name) as text:
            values = json_lines(text, _DECODER) if self._has_lines else _values(text, self.name)
            wraps = True  # Until an object shows otherwise.
            for line, _, value, problem in values:
                place = f"{self.name}, line {line}"
                inner = self._wrapped(value) if wraps and value else None
                wraps = inner is not None
                if inner is None:
                    yield place, value, problem
                else:
                    for number, record in enumerate(inner, 1):
                        yield f"{place}, object {number}", record, None

    def _wrapped(self, value: dict[str, Any]) -> list[dict[str, Any]] | None:
        """The notes in an object such as `{"count": 2, "data": [...]}`."""
        lists = [v for v in value.values() if type(v) is list and v and type(v[0]) is dict]
        if len(lists) != 1 or not all(type(item) is dict for item in lists[0]):
            return None
        finds_text = self._options.finds_text
        has_own_text = finds_text([key for key, v in value.items() if type(v) is not list])
        # Other scalars at the top may be the patient's, which the notes would lose.
        is_patient = has_key(list(value))
        return None if has_own_text or is_patient or not finds_text(list(lists[0][0])) else lists[0]


def _values(text: IO[str], name: str) -> Iterator[Line]:
    """The values in top-level arrays or one after another, with their lines, a few at a time."""
    buffer, position, line, in_array = "", 0, 1, False
    while True:
        gap = _BETWEEN_VALUES.match(buffer, position)
        start = gap.end() if gap else position
        line, position = line + buffer.count("\n", position, start), start
        if buffer[start : start + 1] == ("]" if in_array else "["):
            in_array, position = not in_array, start + 1
            continue
        try:
            value, position = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            left = len(buffer) - start
            more = text.read(max(_BLOCK, left)) if left < MAX_VALUE_CHARACTERS else ""
            if more:
                buffer, position = buffer[start:] + more, 0
                continue
            if not left and not in_array:
                return
            line += buffer.count("\n", start, getattr(error, "pos", start))
            raise MedrelError(
                f"{name}, line {line}: this is not valid JSON. A quote, comma or bracket is out "
                "of place, or the file is cut short."
            ) from None
        is_object = isinstance(value, dict)
        yield (
            Line(line, "", value, None) if is_object else Line(line, "", None, "is no JSON object")
        )
        line += buffer.count("\n", start, position)
