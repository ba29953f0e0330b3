"""Word-list models, for testing extraction without torch. As a script, `medrel` using them."""

import os
import re
import signal
import sys
from dataclasses import replace

from medrel import Entity, Relation
from medrel.cli import main
from medrel.errors import NoteError
from medrel.extraction import Extractor
from medrel.inference.components import LINKS, MENTIONS
from medrel.schema import N2C2

WORDS = re.compile(
    r"(?P<Drug>aspirin|lisinopril|warfarin|=cmd)|(?P<Strength>\d+\s[mµ]g)"
    r"|(?P<Frequency>daily)|(?P<ADE>dry\s+cough|rash|bleeding)"
)


class WordTagger:
    schema, needs, sets = N2C2, frozenset(), frozenset({MENTIONS})

    def __init__(self):
        self.calls = []

    def annotate(self, documents):
        self.calls.append(len(documents))
        return [self.tag(document) for document in documents]

    def tag(self, document):
        if document.id == os.environ.get("KILL_AT_NOTE"):
            os.kill(os.getpid(), signal.SIGKILL)
        entities = (
            Entity(f"T{number}", match.lastgroup, (match.span(),), 0.9)
            for number, match in enumerate(WORDS.finditer(document.text), 1)
        )
        return replace(document, entities=tuple(entities), relations=())


class LastDrugLinker:
    schema, needs, sets = N2C2, frozenset({MENTIONS}), frozenset({LINKS})

    def annotate(self, documents):
        return [replace(document, relations=tuple(self.links(document))) for document in documents]

    def links(self, document):
        if "TOO DENSE" in document.text:
            raise NoteError(f"note {document.id} has too many candidate pairs")
        drug = None
        for entity in document.entities:
            if entity.type == "Drug":
                drug = entity
            elif drug:
                yield Relation(f"{entity.type}-Drug", entity.id, drug.id, 0.75)


def from_rules(entity_model=None, relation_model=None, **_):
    """Stands in for `Extractor.from_pretrained`."""
    if entity_model is None and relation_model is None:
        return Extractor(WordTagger(), LastDrugLinker())
    models = (entity_model and WordTagger(), relation_model and LastDrugLinker())
    return Extractor(*filter(None, models))


if __name__ == "__main__":
    Extractor.from_pretrained = from_rules
    sys.exit(main())
