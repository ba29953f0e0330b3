"""Scoring the starter from raw text, by the questions that a reader of its table asks.

A finding is right if it overlaps a gold one of its type, and each gold one is matched once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from data_builders.invented import invented_notes
from medrel.document import Document, Entity
from medrel.formats import read_documents
from medrel.inference.components import Component
from medrel.schema import STATUS
from medrel.scoring import Counts
from starter_recipe import corpora

Finding = tuple[Entity, ...]
"""A mention, or a link's head and tail."""
Findings = Callable[[Document], list[Finding]]
Pairs = Sequence[tuple[Document, Document]]
"""Each note with its gold annotations, and with the predicted ones."""


def _drugs(*statuses: str) -> Findings:
    return lambda note: [
        (entity,)
        for entity in note.entities
        if entity.type == "Drug" and (not statuses or entity.attributes.get(STATUS) in statuses)
    ]


def _links(*head_types: str) -> Findings:
    def links(note: Document) -> list[Finding]:
        known = note.entities_by_id()
        ends = ((known[relation.head], known[relation.tail]) for relation in note.relations)
        return [link for link in ends if link[0].type in head_types]

    return links


GROUPS = {
    "Drugs": _drugs(),
    "Dosing links": _links("Strength", "Dosage", "Form", "Route", "Frequency", "Duration"),
    "Reason links": _links("Reason"),
    "Event links": _links("ADE"),
    "Current drugs": _drugs("active"),
    "Allergies": _drugs("allergy"),
}


def starter_scores(model: Component, folder: Path) -> dict[str, dict[str, float]]:
    """For each test set, each measure's figure."""
    reports = _predicted(model, list(read_documents(folder / "maccrobat/test")))
    abstracts = _predicted(model, list(corpora.phaedra(folder / "phaedra/test")))
    doses = [(gold, _with_strengths_as_dosages(found)) for gold, found in reports]
    return {
        "Transcriptions": note_scores(model, list(read_documents(folder / "notes/test.jsonl"))),
        "Invented records": note_scores(model, invented_notes("test")),
        "MACCROBAT": {
            "Drugs": counts(reports, GROUPS["Drugs"]).f1,
            "Drug recall": counts(reports, GROUPS["Drugs"]).recall,
            "Dose links": counts(doses, _links("Dosage")).f1,
        },
        "PHAEDRA": {"Event links": counts(abstracts, GROUPS["Event links"]).f1},
    }


def note_scores(model: Component, notes: Sequence[Document]) -> dict[str, float]:
    """F1 for each of `GROUPS`, and the share of the drugs found that have the right status."""
    pairs = _predicted(model, notes)
    right = [
        gold.attributes[STATUS] == found.attributes[STATUS]
        for (gold,), (found,) in _matches(pairs, GROUPS["Drugs"])
    ]
    scores = {name: counts(pairs, findings).f1 for name, findings in GROUPS.items()}
    return scores | {"Status right": sum(right) / max(1, len(right))}


def counts(pairs: Pairs, findings: Findings) -> Counts:
    right = sum(1 for _ in _matches(pairs, findings))
    gold, predicted = (sum(len(findings(pair[side])) for pair in pairs) for side in (0, 1))
    return Counts(tp=right, fp=predicted - right, fn=gold - right)


def _predicted(model: Component, notes: Sequence[Document]) -> Pairs:
    found = model.annotate([Document(note.id, note.text) for note in notes])
    return list(zip(notes, found, strict=True))


def _matches(pairs: Pairs, findings: Findings) -> Iterator[tuple[Finding, Finding]]:
    for gold, predicted in pairs:
        unmatched = findings(predicted)
        for expected in findings(gold):
            for found in unmatched:
                if all(map(_overlap, expected, found)):
                    unmatched.remove(found)
                    yield expected, found
                    break


def _overlap(first: Entity, second: Entity) -> bool:
    return first.type == second.type and first.start < second.end and second.start < first.end


def _with_strengths_as_dosages(note: Document) -> Document:
    """MACCROBAT has one type for both."""
    entities = (replace(e, type="Dosage") if e.type == "Strength" else e for e in note.entities)
    return replace(note, entities=tuple(entities))
