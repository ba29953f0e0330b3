"""The medication table's layout: which columns a schema has, and which rows a note has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from medrel.document import Document, Entity, Relation
from medrel.errors import MedrelError
from medrel.outputs.findings import happened, qualified, qualifiers
from medrel.outputs.quoting import Quoter
from medrel.schema import ASSERTION, MADE, N2C2, Schema

ID_COLUMN = "note_id"
SENTENCE_COLUMN = "sentence"
DRUG_COLUMNS = (
    *("status", "ingredient", "drug_class", "rxcui", "daily_dose", "daily_dose_max"),
    *("daily_dose_unit", "as_needed", "days_between_doses", "status_probability"),
)
"""What is derived from a drug's mention, where the schema has drugs."""
SUFFIXES = ("", "_offsets", "_probability", "_link_probability")
"""A column of mentions comes with a further column for each of these."""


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
        types = schema.entity_types
        by_case = {name.lower(): name for name in types} | {name: name for name in types}
        if anchor is not None and anchor not in by_case:
            raise MedrelError(f"the anchor must be one of {', '.join(types)}, not {anchor!r}")
        self.schema = schema
        self.anchor = schema.anchor if anchor is None else by_case[anchor]
        self.columns: list[str] = []
        """The columns that hold mentions."""
        self.own_columns: dict[str, str] = {}
        """For each entity type, where a mention goes when no link places it."""
        self.event_columns: dict[str, str] = {}
        """For each column of adverse events, the one for those that did not happen."""
        self._link_columns: dict[tuple[str, bool], str] = {}
        self._tails = {r.name: {tail for _, tail in r.pairs} for r in schema.relation_types}
        self._taken = {ID_COLUMN, SENTENCE_COLUMN, *(DRUG_COLUMNS if schema.drug else ())}

        if self.anchor is not None:
            self.own_columns[self.anchor] = self._add_column(self.anchor.lower())
        homes, events = self._add_link_columns()
        for name in types:
            if name not in self.own_columns:
                # An unlinked disorder is no adverse event, whatever the linked ones are.
                home = homes[name].pop() if len(homes[name]) == 1 else None
                fits = home is not None and (home not in events or home == name.lower())
                self.own_columns[name] = home if home and fits else self._add_column(name.lower())
        asserted = (t for a in schema.attributes if a.name == ASSERTION for t in a.entity_types)
        # An event that no link places is in its type's own column.
        unplaced = {*asserted} - {*schema.linkable_types}
        unplaced |= {kind for kind in schema.event_types if kind == self.anchor}
        events |= {column for kind, column in self.own_columns.items() if kind in unplaced}
        for column in [column for column in self.columns if column in events]:
            self.event_columns[column] = self._add_column(f"{column}_other")
        self._order = {column: position for position, column in enumerate(self.columns)}

    @property
    def anchor_column(self) -> str | None:
        return None if self.anchor is None else self.own_columns[self.anchor]

    @property
    def link_columns(self) -> list[str]:
        """The columns that links fill."""
        linked = list(self._link_columns.values())
        return linked + [other for name, other in self.event_columns.items() if name in linked]

    def rows(self, document: Document) -> list[Value]:
        """Each row as its own mention, with what describes it, in the order of the note."""
        links = self._links(document)
        described = {value.entity.id for values in links.values() for value in values}

        def with_details(value: Value, owner: Entity) -> Value:
            entity = value.entity
            if entity.id not in links or entity.type == self.anchor or entity is owner:
                return value
            return replace(value, details=tuple(links[entity.id]))

        rows = []
        shown: set[str] = set()
        known = (entity for entity in document.entities if entity.type in self.own_columns)
        for entity in sorted(known, key=lambda e: (e.type != self.anchor, e.id in described)):
            if entity.type == self.anchor or entity.id not in shown:
                details = tuple(with_details(value, entity) for value in links.get(entity.id, ()))
                column = self._placed(self.own_columns[entity.type], entity)
                rows.append(row := Value(column, entity, None, details))
                # A row is two links deep. Anything deeper needs a row of its own.
                shown.update(v.entity.id for v in details)
                shown.update(v.entity.id for v in row.walk() if v.entity.id not in links)
        return sorted(rows, key=lambda row: row.entity.spans)

    def cells(self, quoter: Quoter, row: Value) -> dict[str, list[tuple[str, Value]]]:
        """A row's filled columns, each value with its words, such as `dry cough (mild)`."""
        cells = defaultdict(list)
        for value in row.walk():
            details = () if value.entity.type == self.anchor else value.details
            remarks = [qualified(quoter.words(d.entity), qualifiers(d.entity)) for d in details]
            text = qualified(quoter.words(value.entity), remarks + qualifiers(value.entity))
            cells[value.column].append((text, value))
        return cells

    def _add_link_columns(self) -> tuple[dict[str, set[str]], set[str]]:
        """Add a column per relation type. Gives each entity type's, and those that hold events."""
        homes: dict[str, set[str]] = defaultdict(set)
        events = set()
        for relation in self.schema.relation_types:
            for head, tail in relation.pairs:
                key = (relation.name, flipped := self._is_flipped(head, tail))
                if key not in self._link_columns:
                    name = tail.lower() if flipped else relation.column
                    taken = name in self.columns
                    self._link_columns[key] = self._add_column(
                        f"{relation.column}_{tail.lower()}" if taken else name
                    )
                held = tail if flipped else head
                homes[held].add(self._link_columns[key])
                if relation.role == "ade" and held != self.schema.drug:
                    events.add(self._link_columns[key])
        return homes, events

    def _links(self, document: Document) -> dict[str, list[Value]]:
        """For each entity id, the mentions that describe it."""
        entities = document.entities_by_id()
        found: dict[str, dict[tuple[str, str], Value]] = defaultdict(dict)
        for relation in document.relations:
            head, tail = entities[relation.head], entities[relation.tail]
            usual = self._tails.get(relation.type, ())
            if tail.type not in usual and head.type in usual:  # It was written backwards.
                head, tail = tail, head
            flipped = self._is_flipped(head.type, tail.type)
            owner, detail = (head, tail) if flipped else (tail, head)
            column = self._link_columns.get((relation.type, flipped))
            if column is not None:
                value = Value(self._placed(column, detail), detail, relation)
                found[owner.id][column, detail.id] = value
        return {
            owner: sorted(values.values(), key=lambda v: (self._order[v.column], v.entity.spans))
            for owner, values in found.items()
        }

    def _placed(self, column: str, entity: Entity) -> str:
        if column in self.event_columns and not happened(entity):
            return self.event_columns[column]
        return column

    def _is_flipped(self, head_type: str, tail_type: str) -> bool:
        """Whether the anchor is the link's head, so that the tail is what its row shows."""
        return head_type == self.anchor != tail_type

    def _add_column(self, name: str) -> str:
        """Add a column under a free name. DuckDB and Spark do not tell names apart by case."""
        while not self._taken.isdisjoint(names := {name.casefold() + end for end in SUFFIXES}):
            name += "_mention"
        self._taken |= names
        self.columns.append(name)
        return name


def schema_of(documents: Iterable[Document], stated: Schema | None = None) -> Schema:
    """The `stated` schema, or the fixed one whose labels the documents use, or an inferred one.

    Labels that only the documents have are added.
    """
    inferred = Schema.infer(documents)
    if stated is not None:
        return _with_new_labels(stated, inferred)
    types = set(inferred.linkable_types or inferred.entity_types)
    for known in (N2C2, MADE):
        uses_its_relations = set(inferred.relation_names) <= set(known.relation_names)
        if types and types <= set(known.entity_types) and uses_its_relations:
            return _with_new_labels(known, inferred)
    return inferred


def _with_new_labels(schema: Schema, inferred: Schema) -> Schema:
    """`schema`, extended. A known link that is written backwards makes no new column."""
    new = tuple(r for r in inferred.relation_types if r.name not in schema.relation_names)
    return schema.extended(replace(inferred, relation_types=new))
