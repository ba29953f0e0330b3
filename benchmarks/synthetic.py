"""Generated notes for timing. 1,100 of them are about MADE's size: 27,000 relations and 270,000
candidates at its reach. The text is filler, so scores on it mean nothing.
"""

import random
from collections.abc import Iterator

from medrel.document import Document, Entity, Relation
from medrel.schema import MADE

_MENTIONS = {
    "Drug": ("lisinopril", "prednisone", "warfarin", "rituximab", "oxycodone", "insulin glargine"),
    "Dose": ("10 mg", "40mg", "2 tablets", "375 mg/m2", "0.5 mg"),
    "Route": ("by mouth", "IV", "p.o.", "subcutaneously"),
    "Frequency": ("daily", "twice a day", "q6h", "at bedtime", "as needed"),
    "Duration": ("5 days", "two weeks", "6 cycles"),
    "Indication": ("hypertension", "lymphoma", "back pain", "atrial fibrillation"),
    "ADE": ("dry cough", "neuropathy", "rash", "neutropenia"),
    "SSLIF": ("fever", "edema", "chest pain", "headache", "weight loss", "wheezing"),
    "Severity": ("mild", "severe", "moderate", "grade 2"),
}
_FILLER = (
    "The patient was seen in clinic today with her family.",
    "We went over the plan and all questions were answered.",
    "Laboratory results were reviewed and are stable.",
    "He will return in three months, or sooner if needed.",
    "Vital signs were taken on arrival.",
    "There has been no change since the last visit.",
)
# How likely a listed drug is to have each attribute.
_ATTRIBUTES = {"Dose": 0.68, "Route": 0.34, "Frequency": 0.58, "Duration": 0.12}


class _Note:
    def __init__(self, generator: random.Random) -> None:
        self.generator = generator
        self.text = ""
        self.entities: list[Entity] = []
        self.relations: list[Relation] = []

    def mention(self, lead_in: str, entity_type: str) -> Entity:
        start = len(self.text) + len(lead_in)
        self.text += lead_in + self.generator.choice(_MENTIONS[entity_type])
        entity = Entity(str(len(self.entities) + 1), entity_type, ((start, len(self.text)),))
        self.entities.append(entity)
        return entity

    def link(self, head: Entity, tail: Entity) -> None:
        self.relations.append(Relation(MADE.allowed(head.type, tail.type)[0], head.id, tail.id))

    def end_sentence(self, most_filler: int) -> None:
        filler = self.generator.choices(_FILLER, k=self.generator.randint(0, most_filler))
        self.text += " ".join([".", *filler])

    def add_treatment(self) -> None:
        drug = self.mention("\nShe was started on ", "Drug")
        if self.generator.random() < 0.7:
            self.link(self.mention(" for ", "Indication"), drug)
        self.end_sentence(6)
        if self.generator.random() < 0.33:
            self.link(self.mention(" It caused ", "ADE"), drug)
            self.end_sentence(2)

    def add_finding(self) -> None:
        if self.generator.random() < 0.2:
            severity = self.mention(" She reports ", "Severity")
            self.link(severity, self.mention(" ", "SSLIF"))
        else:
            self.mention(" She denies ", "SSLIF")
        self.end_sentence(6)

    def add_listed_drug(self) -> None:
        drug = self.mention("\n- ", "Drug")
        for entity_type, chance in _ATTRIBUTES.items():
            if self.generator.random() < chance:
                self.link(self.mention(" ", entity_type), drug)


def generate_corpus(notes: int, seed: int) -> Iterator[Document]:
    """Notes in MADE's schema, one at a time. A larger corpus begins with the smaller one."""
    generator = random.Random(seed)
    for number in range(notes):
        note = _Note(generator)
        note.text = "HISTORY"
        prose = [note.add_treatment] * generator.randint(2, 12)
        prose += [note.add_finding] * generator.randint(8, 28)
        generator.shuffle(prose)
        for add in prose:
            add()
        note.text += "\n\nMEDICATIONS"
        for _ in range(generator.randint(2, 14)):
            note.add_listed_drug()
        note_id = f"{number // 50 + 1}_{number % 50 + 1}"
        yield Document(note_id, note.text + "\n", tuple(note.entities), tuple(note.relations))
