"""What a written note says of the run that made it: its schema, and its kept columns.

Each note carries this stamp, so that a file can be cut, shuffled or joined to another.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from medrel.document import Document
from medrel.files import check_format_version
from medrel.formats.validation import Shape, Text, validate
from medrel.schema import BUILT_IN, Schema

if TYPE_CHECKING:
    import pyarrow as pa

OWN_KEY = "medrel"
VERSION = 2
"""Version 1 had no stamp."""


@dataclass(frozen=True)
class Origin:
    """What a table needs beyond the notes themselves. None means that it is not stated."""

    schema: Schema | None = None
    kept: Mapping[str, "pa.DataType"] | None = None
    """The keys of `meta` that are kept columns, in order, with their types in Parquet."""
    person_column: str | None = None
    """The key of `meta` that names the patient."""
    date_column: str | None = None
    """The key of `meta` that dates the note."""

    def schema_with(self, documents: Iterable[Document]) -> Schema:
        """The stated schema, extended by any other labels that the notes have."""
        inferred = Schema.infer(documents)
        return self.schema.extended(inferred) if self.schema else inferred

    @cached_property
    def as_json(self) -> dict[str, Any]:
        names = (name for name, schema in BUILT_IN.items() if schema == self.schema)
        stated = {
            "schema": self.schema and (next(names, None) or self.schema.to_dict()),
            "kept": None if self.kept is None else {n: str(t) for n, t in self.kept.items()},
            "person_column": self.person_column,
            "date_column": self.date_column,
        }
        return {key: value for key, value in stated.items() if value is not None}


def _built_in(schema: Any) -> Any:
    if isinstance(schema, str) and schema not in BUILT_IN:
        raise ValueError(f"the schemas with a name are {', '.join(BUILT_IN)}")
    return schema


class _Stamp(Shape):
    labels: Annotated[str | Schema | None, AfterValidator(_built_in)] = Field(None, alias="schema")
    kept: dict[Text, str | None] | None = None
    person_column: Text | None = None
    date_column: Text | None = None


class _Renamed(Shape):
    renamed: dict[Text, Text | None] | None = None


def is_stamp(value: Any) -> bool:
    """Whether a value is medrel's stamp, and not a user's own column called `medrel`."""
    return isinstance(value, dict) and type(value.get("version")) is int


def meta_keys(names: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """The key under which each name is written beside `taken`. Some tools ignore case."""
    used, keys = {key.casefold() for key in taken}, {}
    for name in names:
        key = name
        while key.casefold() in used:
            key = f"source_{key}"
        used.add(key.casefold())
        keys[name] = key
    return keys


def stamp(origin: Origin | None, keys: Mapping[str, str]) -> dict[str, Any]:
    """The value of a note's key `medrel`, or nothing. `keys` are its `meta_keys`."""
    stated = origin.as_json if origin else {}
    if renamed := {key: name for name, key in keys.items() if key != name}:
        stated = stated | {"renamed": renamed}
    return {"version": VERSION} | stated if stated else {}


def restored_meta(meta: dict[str, Any], own: Any, where: str) -> dict[str, Any]:
    """Undo `meta_keys`. `own` is the value of the note's key `medrel`."""
    if not is_stamp(own):
        return meta
    check_format_version(own["version"], VERSION, where)
    renamed = validate(_Renamed, own, f"{where}, {OWN_KEY}").renamed or {}
    return {renamed.get(key) or key: value for key, value in meta.items()}


def origin_of(stamps: Iterable[tuple[Any, str]]) -> Origin:
    """What notes state together. Each stamp comes with its place, for messages."""
    distinct: dict[str, _Stamp] = {}
    previous = None
    for own, where in stamps:
        if own != previous and is_stamp(own) and repr(own) not in distinct:
            check_format_version(own["version"], VERSION, where)
            distinct[repr(own)] = validate(_Stamp, own, f"{where}, {OWN_KEY}")
        previous = own
    found = distinct.values()
    schemas = [BUILT_IN[s] if isinstance(s, str) else s for f in found if (s := f.labels)]
    kept: dict[str, pa.DataType] = {}
    for name, text in (column for f in found for column in (f.kept or {}).items() if column[1]):
        kind = _arrow_type(text or "")
        kept[name] = kind if kept.get(name, kind) == kind else _arrow_type("string")
    return Origin(
        reduce(Schema.extended, schemas) if schemas else None,
        kept if any(f.kept is not None for f in found) else None,
        _agreed({f.person_column for f in found}),
        _agreed({f.date_column for f in found}),
    )


def _agreed(names: set[str | None]) -> str | None:
    stated = names - {None}
    return stated.pop() if len(stated) == 1 else None


def _arrow_type(text: str) -> "pa.DataType":
    """Undo `str` of a column's type. Any other type is text, as its values are in JSON."""
    import pyarrow as pa

    try:
        if stated := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", text):
            return pa.timestamp(*stated.groups())
        if stated := re.fullmatch(r"(decimal(?:32|64|128|256))\((\d{1,2}), (-?\d{1,2})\)", text):
            return getattr(pa, stated[1])(int(stated[2]), int(stated[3]))
        return pa.type_for_alias(text)
    except ValueError:
        return pa.string()
