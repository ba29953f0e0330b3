"""What the templates show of one note."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from medrel.document import Document, Entity
from medrel.outputs.medications import MedicationTable, words
from medrel.outputs.review.comparison import Comparison
from medrel.schema import Schema

COLOURS = 9
"""How many `.c0`, `.c1`, ... classes the style sheet has."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of the note that the same mentions cover throughout."""

    text: str
    covering: list[int]
    ending: list[Entity]
    continues: bool
    """A fragment ends here, and its mention goes on later."""


class NoteView:
    def __init__(self, comparison: Comparison, table: MedicationTable) -> None:
        self.comparison = comparison
        self.document = document = comparison.document
        self.table = _widened(table, document)
        self.rows = self.table.rows(document)
        self.numbers = {entity.id: number for number, entity in enumerate(document.entities)}
        counts = Counter(entity.type for entity in document.entities)
        # The schema's order gives a type the same colour on every page.
        order = dict.fromkeys([table.anchor, *table.schema.entity_types, *sorted(counts)])
        self.colours = {name: n % COLOURS for n, name in enumerate(filter(None, order))}
        self.types = {name: counts[name] for name in self.colours if name in counts}

    def words(self, entity: Entity) -> str:
        return words(self.document, entity)

    def segments(self) -> Iterator[Segment]:
        text, entities = self.document.text, self.document.entities
        changes: dict[int, Counter[int]] = defaultdict(Counter)
        for number, entity in enumerate(entities):
            for start, end in entity.spans:
                changes[start][number] += 1
                changes[end][number] -= 1
        open_now: Counter[int] = Counter()
        for start, end in pairwise(sorted({0, len(text), *changes})):
            open_now += changes[start]
            closing = [entities[n] for n in open_now if open_now[n] + changes[end][n] == 0]
            ending = [entity for entity in closing if entity.end == end]
            yield Segment(text[start:end], list(open_now), ending, len(closing) > len(ending))

    def index_entry(self) -> dict[str, Any]:
        """The note's main mentions, and for each table column its links' words and best score."""
        anchors: dict[str, None] = {}
        linked: dict[str, dict[str, None]] = defaultdict(dict)
        best: dict[str, float] = defaultdict(float)
        for row in self.rows:
            if row.entity.type == self.table.anchor or not self.table.link_columns:
                anchors[self.words(row.entity)] = None
            for value in row.walk():
                if value.link and self.comparison.statuses.get(value.link) != "missed":
                    linked[value.column][self.words(value.entity)] = None
                    score = 1.0 if value.link.score is None else value.link.score
                    best[value.column] = max(best[value.column], round(score, 3))
        return {
            "anchors": ", ".join(anchors),
            "links": {column: [best[column], ", ".join(texts)] for column, texts in linked.items()},
        }


def _widened(table: MedicationTable, document: Document) -> MedicationTable:
    """`table`, extended where a gold note has relations that the model's schema lacks."""
    schema, seen = table.schema, Schema.infer([document])
    known = {relation.name: relation for relation in schema.relation_types}
    for relation in seen.relation_types:
        usual = known.get(relation.name, relation)
        pairs = tuple(dict.fromkeys(usual.pairs + relation.pairs))
        known[relation.name] = replace(usual, pairs=pairs)
    if tuple(known.values()) == schema.relation_types:
        return table
    types = tuple(dict.fromkeys(schema.entity_types + seen.entity_types))
    return MedicationTable(Schema(schema.name, types, tuple(known.values()), table.anchor))
