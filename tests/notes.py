"""Notes and untrained models for the models' tests."""

import re

from hypothesis import strategies as st

from medrel import Document, Entity, Relation
from medrel.models.pretrained import Pretrained
from medrel.schema import N2C2


def note(markup, *links, id="n1"):
    """`{words|Type}` marks mentions T1, T2, ...; a link is (type, head number, tail number)."""
    text, entities = "", []
    for plain, words, kind in re.findall(r"([^{]*)(?:\{([^|]*)\|([^}]*)\})?", markup):
        text += plain
        if kind:
            spans = ((len(text), len(text) + len(words)),)
            entities.append(Entity(f"T{len(entities) + 1}", kind, spans))
            text += words
    relations = tuple(Relation(kind, f"T{head}", f"T{tail}") for kind, head, tail in links)
    return Document(id, text, tuple(entities), relations)


@st.composite
def crowded_notes(draw, types=("Drug", "ADE", "Strength", "Other")):
    """Mentions fall anywhere: nested, coinciding, inside words, or on whitespace alone."""
    words = st.sampled_from(["rash ", "mg", "40", ". ", "\n", "Daily ", "[SEP] ", "é ", "   "])
    text = "".join(draw(st.lists(words, min_size=1, max_size=120)))
    mentions = st.tuples(st.sampled_from(types), st.integers(0, len(text) - 1), st.integers(1, 12))
    entities = tuple(
        Entity(f"T{number}", kind, ((start, min(start + size, len(text))),))
        for number, (kind, start, size) in enumerate(draw(st.lists(mentions, max_size=30)))
    )
    return Document("crowded", text, entities)


def untrained(model_class, encoder, reach=None, schema=N2C2, **settings):
    model = model_class.from_encoder(
        Pretrained.load(str(encoder)), schema=schema.to_dict(), **settings
    )
    if reach:
        model.set_max_lengths(dict.fromkeys(schema.relation_names, reach))
    return model.eval()


def links(document):
    return {(r.type, r.head, r.tail): r.score for r in document.relations}


def mentions(document):
    return {(e.type, document.text_of(e)) for e in document.entities}
