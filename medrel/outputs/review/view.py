"""What the pages show of one note: its clean text, and each mention's words, colour and badges."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import NamedTuple

from medrel.document import Entity, Relation
from medrel.normalization.names import DrugName, Normalizer
from medrel.outputs.findings import happened
from medrel.outputs.medications import MedicationTable, schema_of
from medrel.outputs.quoting import Quoter
from medrel.outputs.review.comparison import Comparison
from medrel.schema import ASSERTION, ASSERTIONS, STATUS, STATUSES, Schema

DOUBTFUL = 0.7
"""An attribute less probable than this gets a question mark."""
PLAIN_ATTRIBUTES = {STATUS: STATUSES, ASSERTION: ASSERTIONS}
"""The values that are clear without their attribute's name."""
_SPARE_COLOURS = [f"c{number}" for number in range(6)]


class Badge(NamedTuple):
    """A word or two beside a mention: an attribute's value, or an error against gold."""

    text: str
    style: str
    """Its classes in the style sheet."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of the note that the same mentions cover throughout."""

    text: str
    covering: list[int]
    ending: list[Entity]
    continues: bool
    """A fragment ends here, and its mention goes on later."""


class NoteView:
    """One note, as its page and the index show it. Both know a mention by its number."""

    def __init__(
        self, comparison: Comparison, table: MedicationTable, normalizer: Normalizer
    ) -> None:
        self.comparison = comparison
        self.document = document = comparison.document
        # A gold note may have labels that the model lacks.
        schema = schema_of([document], table.schema)
        self.table = table if schema == table.schema else MedicationTable(schema, table.anchor)
        self.rows = self.table.rows(document)
        self.quoter = Quoter(document)
        self.numbers = {entity.id: number for number, entity in enumerate(document.entities)}
        self.colours = _colours(schema)
        counts = Counter(entity.type for entity in document.entities)
        self.types = {name: counts[name] for name in self.colours if name in counts}
        self._normalizer = normalizer
        self._usual_columns = {other: name for name, other in self.table.event_columns.items()}

    def name(self, entity: Entity) -> DrugName:
        """A drug's ingredients and classes. Other mentions have none."""
        is_drug = entity.type == self.table.schema.drug
        return self._normalizer(self.quoter.words(entity)) if is_drug else DrugName()

    def meaning(self, entity: Entity) -> str:
        """What a drug's name adds to its words, such as `warfarin · anticoagulant`."""
        name, words = self.name(entity), self.quoter.words(entity).lower()
        parts = (" + ".join(name.ingredients), ", ".join(name.classes))
        return " · ".join(part for part in parts if part and part.lower() != words)

    def heading(self, column: str) -> str:
        """What a card calls a column. A badge tells the two columns of events apart."""
        return self._usual_columns.get(column, column)

    def is_unreal(self, entity: Entity) -> bool:
        """Whether the note says that this did not befall the patient."""
        return not happened(entity) or entity.attributes.get(STATUS) in ("not_taken", "other")

    def look(self, entity: Entity) -> str:
        """The classes that draw a mention."""
        colour = "unreal" if self.is_unreal(entity) else self.colours[entity.type]
        verdict = self.comparison.mentions.get(entity.id, "correct")
        return colour if verdict == "correct" else f"{colour} {verdict}"

    def attributes(self, entity: Entity) -> list[Badge]:
        """A badge for each of a mention's attributes."""
        badges = []
        for name, value in entity.attributes.items():
            text, score = _spoken(name, value), entity.attribute_scores.get(name, 1.0)
            style = f"{name}-{value}" if value in PLAIN_ATTRIBUTES.get(name, ()) else ""
            badges.append(Badge(f"{text}?" if score < DOUBTFUL else text, style))
        return badges

    def errors(self, entity: Entity, link: Relation | None = None) -> list[Badge]:
        """How a mention, and the link that brought it into a row, differ from gold."""
        wrong = self.comparison.corrections.get(entity.id, {})
        badges = [Badge(f"gold: {_spoken(*item)}", "error wrong") for item in wrong.items()]
        if (verdict := self.comparison.mentions.get(entity.id, "correct")) != "correct":
            badges.append(Badge(verdict, f"error {verdict}"))
        elif link and (verdict := self.comparison.links.get(link, "correct")) != "correct":
            badges.append(Badge(f"{verdict} link", f"error {verdict}"))
        return badges

    def tag(self, entity: Entity) -> str:
        """The label that follows a mention in the note, such as `Drug · stopped`."""
        badges = self.attributes(entity) + self.errors(entity)
        return " · ".join([entity.type, *(badge.text for badge in badges)])

    def tooltip(self, entity: Entity) -> str:
        """A mention's type and words, with its own and its attributes' probabilities."""
        scores = [("probability", entity.score), *entity.attribute_scores.items()]
        figures = (f"{name} {score:.2f}" for name, score in scores if score is not None)
        return ", ".join([f"{entity.type}: {self.quoter.words(entity)}", *figures])

    def segments(self) -> Iterator[Segment]:
        """The clean text, cut wherever a mention starts or ends."""
        text, entities = self.quoter.text, self.document.entities
        changes: dict[int, Counter[int]] = defaultdict(Counter)
        ends: dict[int, int] = defaultdict(int)
        for number, entity in enumerate(entities):
            for start, end in self.quoter.spans(entity):
                changes[start][number] += 1
                changes[end][number] -= 1
                ends[number] = max(ends[number], end)
        open_now: Counter[int] = Counter()
        for start, end in pairwise(sorted({0, len(text), *changes})):
            open_now += changes[start]
            closing = [n for n in open_now if open_now[n] + changes[end][n] == 0]
            ending = [entities[n] for n in closing if ends[n] == end]
            yield Segment(text[start:end], list(open_now), ending, len(closing) > len(ending))


def _spoken(name: str, value: str) -> str:
    """An attribute's value as a reader would say it."""
    if value in PLAIN_ATTRIBUTES.get(name, ()):
        return value.replace("_", " ")
    return f"{name}: {value}"


def _colours(schema: Schema) -> dict[str, str]:
    """Each entity type's class. Drugs, events and reasons look the same under every schema."""
    reasons = [r for r in schema.relation_types if r.role == "reason"]
    colours = {name: "reason" for r in reasons for pair in r.pairs for name in pair}
    # A type that may be either, such as a disorder, is not painted as a harm.
    colours = dict.fromkeys(schema.event_types, "event") | colours
    if main := schema.drug or schema.anchor:
        colours.pop(main, None)
        colours = {main: "drug"} | colours
    others = (name for name in schema.entity_types if name not in colours)
    return colours | dict(zip(others, cycle(_SPARE_COLOURS), strict=False))
