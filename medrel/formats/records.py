"""A note as plain values, for JSONL, built datasets, Spark and the metrics.

A record is what JSON holds, and leaves out what is not set. A row is the same for Arrow: it has
every field, and lists a map's entries. `from_record` reads both.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, create_model

from medrel.document import Document, Entity, Relation, check_document
from medrel.formats.origin import OWN_KEY, Origin, is_stamp, meta_keys, restored_meta, stamp
from medrel.formats.validation import Id, Label, Offset, Score, Shape, Text, plain_meta, validate

if TYPE_CHECKING:
    import pyarrow as pa

KEYS = ("id", "text", "entities", "relations", OWN_KEY)
"""medrel's own keys in a record. All others are the note's `meta`."""


def _without_nulls(value: Any) -> Any:
    """A map, from an object or from Arrow's entries. Spark and pandas fill gaps with nulls."""
    if isinstance(value, list):
        entries = (tuple(e.values()) if isinstance(e, dict) else e for e in value)
        try:
            value = dict(entries)
        except (TypeError, ValueError):
            raise ValueError("expected an object of names and values") from None
    return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


@dataclass(frozen=True)
class _Kind:
    """How one kind of field is checked, written and stored."""

    checked: Any
    plain: Callable[[Any], Any]
    arrow: str
    """The Arrow type of its innermost values."""
    lists: int = 0
    is_map: bool = False
    is_optional: bool = False


def _map_of(checked: Any, plain: Callable[[Any], Any], arrow: str) -> _Kind:
    return _Kind(
        Annotated[dict[Label, checked], BeforeValidator(_without_nulls)],
        lambda values: {name: plain(value) for name, value in values.items()},
        arrow,
        is_map=True,
        is_optional=True,
    )


_ID, _LABEL = _Kind(Id, str, "string"), _Kind(Label, str, "string")
_SCORE = _Kind(Score, float, "float64", is_optional=True)
_FLAG = _Kind(bool, bool, "bool", is_optional=True)
_SPANS = _Kind(
    Annotated[tuple[tuple[Offset, Offset], ...], Field(min_length=1)],
    lambda spans: [[int(start), int(end)] for start, end in spans],
    "int32",
    lists=2,
)
_ENTITY = {
    "id": _ID,
    "type": _LABEL,
    "spans": _SPANS,
    "score": _SCORE,
    "mismatched": _FLAG,
    "attributes": _map_of(Label, str, "string"),
    "attribute_scores": _map_of(Score, float, "float64"),
}
_RELATION = {"type": _LABEL, "head": _ID, "tail": _ID, "score": _SCORE, "reversed": _FLAG}


def _model(name: str, kinds: Mapping[str, _Kind]) -> Any:
    fields: dict[str, Any] = {
        field: (kind.checked | None, None) if kind.is_optional else (kind.checked, ...)
        for field, kind in kinds.items()
    }
    return create_model(name, __base__=Shape, **fields)


_Entity, _Relation = _model("Entity", _ENTITY), _model("Relation", _RELATION)


class _Record(Shape):
    id: Id
    text: Text
    entities: list[_Entity] | None = None  # type: ignore[valid-type]
    relations: list[_Relation] | None = None  # type: ignore[valid-type]


def to_record(document: Document, origin: Origin | None = None) -> dict[str, Any]:
    """A note as a JSON object, with its `meta` as further keys.

    A name in `meta` that is one of `KEYS` gets the prefix `source_`, which `from_record` removes.
    """
    keys = meta_keys(document.meta, KEYS)
    own = stamp(origin, keys)
    return {
        "id": document.id,
        "text": document.text,
        "entities": [_set_fields(entity, _ENTITY) for entity in document.entities],
        "relations": [_set_fields(relation, _RELATION) for relation in document.relations],
        **{keys[name]: value for name, value in document.meta.items()},
        **({OWN_KEY: own} if own else {}),
    }


def from_record(record: Mapping[str, Any], where: str = "record") -> Document:
    """The note in a record or row, checked. An absent value may be null."""
    stated = validate(_Record, record, where)
    document = Document(
        stated.id,
        stated.text,
        tuple(Entity(**_given(entity)) for entity in stated.entities or ()),
        tuple(Relation(**_given(relation)) for relation in stated.relations or ()),
        plain_meta(meta_of(record, where), where),
    )
    check_document(document, where)
    return document


def meta_of(record: Mapping[str, Any], where: str = "record") -> dict[str, Any]:
    """A record's other keys, under the names that they had before it was written."""
    own = KEYS if is_stamp(record.get(OWN_KEY)) else [key for key in KEYS if key != OWN_KEY]
    others = {key: value for key, value in record.items() if key not in own}
    return restored_meta(others, record.get(OWN_KEY), where)


def unknown_keys(record: Mapping[str, Any]) -> int:
    """How many keys of a valid record's entities and relations `from_record` passes over."""
    parts = ((record.get("entities"), _ENTITY), (record.get("relations"), _RELATION))
    return sum(len(item.keys() - kinds.keys()) for items, kinds in parts for item in items or ())


def to_row(document: Document, without: Collection[str] = ()) -> dict[str, Any]:
    """A note as a row of `arrow_schema(without)`. It has no `meta`."""
    row = {
        "id": document.id,
        "text": document.text,
        "entities": _all_fields(document.entities, _ENTITY, without),
        "relations": _all_fields(document.relations, _RELATION, without),
    }
    return {name: value for name, value in row.items() if name not in without}


def arrow_schema(without: Collection[str] = (), maps: bool = False) -> "pa.Schema":
    """The Arrow types of `to_row`'s rows.

    Args:
        without: Fields to leave out at every level, such as `text` or `score`.
        maps: Whether attributes are Arrow maps, as Spark prefers. Otherwise they are lists of
            `key` and `value`, because `datasets` has no maps. The same rows fit both.
    """
    import pyarrow as pa

    def type_of(kind: _Kind) -> pa.DataType:
        found = pa.type_for_alias(kind.arrow)
        for _ in range(kind.lists):
            found = pa.list_(found)
        if kind.is_map and maps:
            return pa.map_(pa.string(), found)
        return pa.list_(pa.struct({"key": pa.string(), "value": found})) if kind.is_map else found

    def list_of(kinds: Mapping[str, _Kind]) -> pa.DataType:
        return pa.list_(pa.struct({n: type_of(k) for n, k in kinds.items() if n not in without}))

    types = {"id": pa.string(), "text": pa.string()}
    types |= {"entities": list_of(_ENTITY), "relations": list_of(_RELATION)}
    return pa.schema({name: kind for name, kind in types.items() if name not in without})


def _set_fields(item: Entity | Relation, kinds: Mapping[str, _Kind]) -> dict[str, Any]:
    return {
        name: kind.plain(value)
        for name, kind in kinds.items()
        if (value := getattr(item, name)) is not None
        and (kind is _SCORE or not kind.is_optional or value)
    }


def _all_fields(
    items: Iterable[Entity | Relation], kinds: Mapping[str, _Kind], without: Collection[str]
) -> list[dict[str, Any]]:
    def cell(value: Any, kind: _Kind) -> Any:
        value = None if value is None else kind.plain(value)
        return [{"key": k, "value": v} for k, v in value.items()] if kind.is_map else value

    wanted = [(name, kind) for name, kind in kinds.items() if name not in without]
    return [{name: cell(getattr(item, name), kind) for name, kind in wanted} for item in items]


def _given(stated: Shape) -> dict[str, Any]:
    return {name: value for name, value in vars(stated).items() if value is not None}
