"""The medication table: which columns a schema has, and which rows a note has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError
from medrel.schema import MADE, N2C2, Schema

ID_COLUMN = "note_id"


@dataclass(frozen=True, slots=True)
class Value:
    """A mention in a row."""

    column: str
    entity: Entity
    link: Relation | None = None
    """What brought it into the row. The row's own mention has none."""
    details: tuple["Value", ...] = ()
    """The mentions that describe this one, such as an event's severity."""

    def walk(self) -> Iterator["Value"]:
        yield self
        for detail in self.details:
            yield from detail.walk()


class MedicationTable:
    """A row for each mention of the anchor type, and one for each finding that is left over."""

    def __init__(self, schema: Schema, anchor: str | None = None) -> None:
        types = schema.linkable_types or schema.entity_types
        by_case = {name.lower(): name for name in types} | {name: name for name in types}
        if anchor is not None and anchor not in by_case:
            raise MedrelError(f"the anchor must be one of {', '.join(types)}, not {anchor!r}")
        self.schema = schema
        self.anchor = schema.anchor if anchor is None else by_case[anchor]
        self.columns: list[str] = []
        self._own_columns: dict[str, str] = {}
        self._link_columns: dict[tuple[str, bool], str] = {}

        if self.anchor is not None:
            self._own_columns[self.anchor] = self._add_column(self.anchor.lower())
        homes: dict[str, set[str]] = defaultdict(set)
        for relation in schema.relation_types:
            for head, tail in relation.pairs:
                key = (relation.name, flipped := self._is_flipped(head, tail))
                if key not in self._link_columns:
                    name = tail.lower() if flipped else relation.column
                    taken = name in self.columns
                    self._link_columns[key] = self._add_column(
                        f"{relation.column}_{tail.lower()}" if taken else name
                    )
                homes[tail if flipped else head].add(self._link_columns[key])
        for name in types:
            if name == self.anchor:
                continue
            # An unlinked disorder that could be a reason or an adverse event is neither.
            only_home = homes[name].pop() if len(homes[name]) == 1 else None
            self._own_columns[name] = only_home or self._add_column(name.lower())

    @property
    def anchor_column(self) -> str | None:
        return None if self.anchor is None else self._own_columns[self.anchor]

    @property
    def link_columns(self) -> list[str]:
        return list(self._link_columns.values())

    def rows(self, document: Document) -> list[Value]:
        """Each row as its own mention, with what describes it, in the order of the note."""
        links = self._links(document)
        described = {value.entity.id for values in links.values() for value in values}

        def row_of(entity: Entity) -> Value:
            details = (
                Value(v.column, v.entity, v.link, self._details(v.entity, entity, links))
                for v in links.get(entity.id, ())
            )
            return Value(self._own_columns[entity.type], entity, None, tuple(details))

        rows = []
        shown: set[str] = set()
        linkable = (entity for entity in document.entities if entity.type in self._own_columns)
        for entity in sorted(linkable, key=lambda e: (e.type != self.anchor, e.id in described)):
            if entity.type == self.anchor or entity.id not in shown:
                rows.append(row := row_of(entity))
                # A row is two links deep. Anything deeper needs a row of its own.
                shown.update(v.entity.id for v in row.details)
                shown.update(v.entity.id for v in row.walk() if v.entity.id not in links)
        return sorted(rows, key=lambda row: row.entity.spans)

    def cells(self, document: Document, row: Value) -> dict[str, list[tuple[str, Value]]]:
        """A row's filled columns, each value with its words, such as `dry cough (mild)`."""
        cells = defaultdict(list)
        for value in row.walk():
            text = words(document, value.entity)
            if value.details and value.entity.type != self.anchor:
                text += f" ({', '.join(words(document, d.entity) for d in value.details)})"
            cells[value.column].append((text, value))
        return cells

    def _links(self, document: Document) -> dict[str, list[Value]]:
        """For each entity id, the mentions that describe it."""
        entities = document.entities_by_id()
        found: dict[str, dict[tuple[str, str], Value]] = defaultdict(dict)
        for relation in document.relations:
            head, tail = entities[relation.head], entities[relation.tail]
            flipped = self._is_flipped(head.type, tail.type)
            owner, detail = (head, tail) if flipped else (tail, head)
            column = self._link_columns.get((relation.type, flipped))
            if column is not None:
                found[owner.id][column, detail.id] = Value(column, detail, relation)
        order = {column: position for position, column in enumerate(self.columns)}
        return {
            owner: sorted(values.values(), key=lambda v: (order[v.column], v.entity.spans))
            for owner, values in found.items()
        }

    def _details(
        self, entity: Entity, owner: Entity, links: dict[str, list[Value]]
    ) -> tuple[Value, ...]:
        if entity.type == self.anchor or entity is owner:
            return ()
        return tuple(links.get(entity.id, ()))

    def _is_flipped(self, head_type: str, tail_type: str) -> bool:
        """The anchor is the link's head, so the tail is what its row shows."""
        return head_type == self.anchor != tail_type

    def _add_column(self, name: str) -> str:
        while name in (ID_COLUMN, *self.columns):
            name += "_mention"
        self.columns.append(name)
        return name


def words(document: Document, entity: Entity) -> str:
    """A mention's text on one line."""
    return " ".join(document.text_of(entity).split())


def schema_of(documents: Iterable[Document]) -> Schema:
    """The fixed schema whose labels the documents use, or else one inferred from them."""
    inferred = Schema.infer(documents)
    types = set(inferred.linkable_types or inferred.entity_types)
    for known in (N2C2, MADE):
        uses_its_relations = set(inferred.relation_names) <= set(known.relation_names)
        if types and types <= set(known.entity_types) and uses_its_relations:
            return known
    return inferred
