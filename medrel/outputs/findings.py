"""What a note's annotations say clinically: each drug with its name, dose, reasons and events."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from medrel.document import Document, Entity, Span
from medrel.normalization.doses import Prescription, Quantity, prescription
from medrel.normalization.names import DrugName, Normalizer
from medrel.outputs.quoting import Quoter
from medrel.schema import ASSERTION, STATUS, Schema

DOSING_ROLES = ("strength", "dosage", "form", "route", "frequency", "duration")

Parts = dict[str, list[Entity]]
"""The mentions linked to a drug, by role, in the order of the note."""

_LONGEST_SIG = 200
_LOOKING_BACK = re.compile(
    r"(?i)\b(?:been|ha[sdv]e? (?:had|taken|used|received)|(?:the|these) (?:past|last|previous)"
    r"|already|so far|since|history of)\b"
)


def happened(event: Entity) -> bool:
    """Whether an event befell the patient. One with no assertion is taken at its word."""
    return event.attributes.get(ASSERTION, "present") in ("present", "possible")


def qualifiers(entity: Entity) -> list[str]:
    """What must follow a mention's words for them not to mislead, such as `absent`."""
    assertion = entity.attributes.get(ASSERTION, "present")
    return [] if assertion == "present" else [assertion]


def qualified(words: str, remarks: list[str]) -> str:
    """`words`, with any remarks in brackets."""
    return f"{words} ({', '.join(remarks)})" if remarks else words


def confident(document: Document, min_probability: float) -> Document:
    """The note without mentions and links below a probability. Those that have none stay."""
    if not min_probability:
        return document

    def passes(score: float | None) -> bool:
        return score is None or score >= min_probability

    kept = {entity.id: entity for entity in document.entities if passes(entity.score)}
    relations = (
        r for r in document.relations if passes(r.score) and {r.head, r.tail} <= kept.keys()
    )
    return replace(document, entities=tuple(kept.values()), relations=tuple(relations))


@dataclass(frozen=True, slots=True)
class Medication:
    """One mention of a drug."""

    entity: Entity
    words: str
    """Its clean text."""
    name: DrugName
    """What those words name: ingredients and classes."""
    prescription: Prescription
    """How it is taken, as far as the note settles that."""
    parts: Parts
    """The mentions linked to it, by role."""
    is_whole: bool = True
    """False if part of its prescription fell below the probability."""

    @property
    def status(self) -> str | None:
        return self.entity.attributes.get(STATUS)

    @property
    def was_taken(self) -> bool:
        """Whether the patient takes or took it. A mention with no status is taken at its word."""
        return self.status in ("active", "stopped", "past", None)

    @property
    def keys(self) -> tuple[str, ...]:
        """What it shares with other mentions of the same drug: its ingredients, or its name."""
        return self.name.ingredients or (self.words.lower(),)

    @property
    def as_needed(self) -> bool | None:
        """Whether it is taken as needed. None where the note does not say when it is taken."""
        taken = self.prescription
        is_settled = taken.as_needed or taken.schedule or taken.daily_dose is not None
        return taken.as_needed if is_settled or "frequency" in self.parts else None

    @property
    def events(self) -> list[Entity]:
        """The adverse events that happened."""
        return list(filter(happened, self.parts.get("ade", ())))

    @property
    def dosing(self) -> list[Entity]:
        """The mentions that say how it is taken, in the order of the note."""
        found = {part for role in DOSING_ROLES for part in self.parts.get(role, ())}
        return sorted(found, key=lambda part: (part.spans, part.id))


class Findings:
    """One note, as every table and standard reads it."""

    def __init__(
        self, note: Document, schema: Schema, normalizer: Normalizer, min_probability: float = 0.0
    ) -> None:
        self.note = confident(note, min_probability)
        """The note, without what falls below the probability."""
        self.schema = schema
        self._given, self._normalizer = note, normalizer

    @cached_property
    def quoter(self) -> Quoter:
        return Quoter(self._given)

    @cached_property
    def medications(self) -> dict[str, Medication]:
        """Each drug mention by its id, in the order of the note."""
        drugs = [entity for entity in self.note.entities if entity.type == self.schema.drug]
        if not drugs:
            return {}
        parts = self._parts(self.note)
        all_parts = parts if self.note is self._given else self._parts(self._given)
        medications = {}
        for drug in sorted(drugs, key=lambda entity: entity.spans):
            own, words = parts[drug.id], self.quoter.words(drug)
            # Without its doubtful "two tablets", a prescription would give a wrong dose.
            is_whole = all(own.get(role) == all_parts[drug.id].get(role) for role in DOSING_ROLES)
            taken = self._prescription(drug, all_parts[drug.id]) if is_whole else None
            name = self._normalizer(words)
            medications[drug.id] = Medication(
                drug, words, name, taken or Prescription(), own, is_whole
            )
        return medications

    @cached_property
    def drugs_of(self) -> dict[str, list[tuple[str, Medication]]]:
        """For each linked mention's id, its roles and drugs."""
        links = defaultdict(list)
        for drug in self.medications.values():
            for role, parts in drug.parts.items():
                for part in parts:
                    links[part.id].append((role, drug))
        return dict(links)

    def extent(self, entity: Entity) -> Span:
        """Where a mention starts and ends in the clean text."""
        spans = self.quoter.spans(entity)
        return min(spans)[0], max(end for _, end in spans)

    def described(self, entity: Entity) -> str:
        """A mention's words with its assertion, as in `cough (possible)`."""
        return qualified(self.quoter.words(entity), qualifiers(entity))

    def sig(self, medication: Medication) -> str:
        """How a drug is taken: the passage itself, or its parts if they lie among other drugs."""
        if not (parts := medication.dosing):
            return ""
        start, end = self.extent(parts[0])[0], max(self.extent(part)[1] for part in parts)
        if end - start <= _LONGEST_SIG:
            within = self._drugs[
                bisect_left(self._drugs, (start,)) : bisect_left(self._drugs, (end,))
            ]
            if within in ([], [self.extent(medication.entity)]):
                text = self.quoter.text
                # Without its "from", a change reads as a range.
                opening = "from " * text.endswith("from ", 0, start)
                words = opening + " ".join(text[start:end].split())
                return words + ")" * (words.count("(") > words.count(")"))
        return " ".join(map(self.quoter.words, parts)).strip()

    def course(self, medication: Medication) -> Quantity | None:
        """How long a drug is prescribed for. "Has been on insulin for 20 years" is no course."""
        duration = medication.prescription.duration
        if duration is None or (duration.unit == "a" and duration.value > 1):
            return None
        said = (self.quoter.sentence(part) for part in medication.parts.get("duration", ()))
        sentences = [self.quoter.sentence(medication.entity), *said]
        return None if any(map(_LOOKING_BACK.search, sentences)) else duration

    @cached_property
    def _drugs(self) -> list[Span]:
        """Where every drug lies in the clean text, however doubtful."""
        return sorted(self.extent(e) for e in self._given.entities if e.type == self.schema.drug)

    def _prescription(self, drug: Entity, parts: Parts) -> Prescription:
        spans = {
            role: [span for part in linked for span in self.quoter.spans(part)]
            for role, linked in parts.items()
        }
        return prescription(self.quoter.text, self.extent(drug), spans, self._drugs)

    def _parts(self, note: Document) -> dict[str, Parts]:
        """For each drug's id, what is linked to it, whichever way the link points."""
        roles = {relation.name: relation.role for relation in self.schema.relation_types}
        entities = note.entities_by_id()
        links = {}
        for relation in note.relations:
            part, drug = entities[relation.head], entities[relation.tail]
            if drug.type != self.schema.drug:
                part, drug = drug, part
            if drug.type == self.schema.drug and (role := roles.get(relation.type)):
                links[part.spans, part.id, drug.id, role] = part
        parts: dict[str, Parts] = defaultdict(dict)
        for (*_, drug_id, role), part in sorted(links.items()):
            parts[drug_id].setdefault(role, []).append(part)
        return parts
