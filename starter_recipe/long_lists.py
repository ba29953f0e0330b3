"""Generated drug lists that run over several windows, where only the heading gives the status."""

from collections.abc import Sequence
from random import Random

from medrel.document import Document, Entity, Relation
from medrel.schema import STATUS

_HEADINGS = {
    "active": "Medications|Current medications|Home meds|Discharge Medications|Active medications|"
    "START taking these medications|CONTINUE taking these medications|Current Outpatient "
    "Medications|Scheduled Meds|CONTINUE these medications which have NOT CHANGED",
    "stopped": "STOP taking these medications|Stop taking|Discontinued medications|Stopped|STOP|"
    "Medications stopped|Held medications|Discontinued|Stop the following medicines",
    "allergy": "Allergies|Drug allergies|Allergies and intolerances|Known allergies|Intolerances|"
    "Allergies/Adverse Reactions|Medication allergies|Allergen",
    "past": "Previous medications|Past medication trials|Previously tried|Medications given",
    "not_taken": "Avoid|Medications to avoid|Not taking",
}
_ITEM_STARTS = ("\n", "\n", "\n", "\n- ", "\n• ", "\n  ", "\n{}. ", ", ")
_STRENGTHS = (5, 10, 20, 25, 40, 50, 100, 250, 500)


def long_list(name: str, drugs: Sequence[Sequence[str]], random: Random) -> Document:
    """A note of one to three lists, with names from any of the groups of `drugs`."""
    text, entities, relations = "", list[Entity](), []

    def add(words: str, kind: str, **attributes: str) -> str:
        nonlocal text
        span = (len(text), len(text) + len(words))
        entities.append(Entity(f"T{len(entities) + 1}", kind, (span,), attributes=attributes))
        text += words
        return entities[-1].id

    statuses = random.choices(list(_HEADINGS), (5, 4, 4, 1, 1), k=random.randint(1, 3))
    for place, status in enumerate(statuses):
        heading, start = random.choice(_HEADINGS[status].split("|")), random.choice(_ITEM_STARTS)
        text += random.choice((heading, heading, heading.upper())) + random.choice((":", ":", ""))
        case = random.choice((str.lower, str.lower, str.capitalize))
        has_strengths = status != "allergy" and random.random() < 0.3
        for number in range(1, random.randint(*((3, 30) if place else (30, 110)))):
            text += "\n" if number == 1 and start == ", " else start.format(number)
            drug = add(case(random.choice(random.choice(drugs))), "Drug", **{STATUS: status})
            if has_strengths:
                text += " "
                strength = add(f"{random.choice(_STRENGTHS)} mg", "Strength")
                relations.append(Relation("Strength-Drug", strength, drug))
        text += "\n\n"
    return Document(name, text, tuple(entities), tuple(relations))
