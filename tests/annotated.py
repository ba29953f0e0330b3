"""Small annotated notes, written out or generated, for the tests of formats and scoring."""

from dataclasses import replace

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from medrel import Document, Entity, Relation
from medrel.formats import Origin
from medrel.schema import CLINICAL

TEXT = "Zorvex 20 mg caused a dry\ncough."
NOTE = Document(
    "n1",
    TEXT,
    (
        Entity("T1", "Drug", ((0, 6),)),
        Entity("T2", "Strength", ((7, 12),)),
        Entity("T3", "ADE", ((22, 25), (26, 31))),
    ),
    (Relation("Strength-Drug", "T2", "T1"), Relation("ADE-Drug", "T3", "T1")),
)
ANN = (
    "T1\tDrug 0 6\tZorvex\nT2\tStrength 7 12\t20 mg\nT3\tADE 22 25;26 31\tdry cough\n"
    "R1\tStrength-Drug Arg1:T2 Arg2:T1\nR2\tADE-Drug Arg1:T3 Arg2:T1\n"
)
MADE_XML = r"""<?xml version='1.0' encoding='utf-8' standalone='yes'?>
<collection><source/><date/><key/><document><id>1_1</id><passage><offset>0</offset>
<annotation id="1"><infon key="type">Drug</infon>
 <location length="6" offset="0"/><text>Zorvex</text></annotation>
<annotation id="2"><infon key="type">ADE</infon>
 <location length="9" offset="22"/><text>dry\ncough</text></annotation>
<relation id="1"><infon key="type">adverse</infon>
 <node refid="1" role="annotation 1"/><node refid="2" role="annotation 2"/></relation>
</passage></document></collection>"""

STUDIO_TEXT = (
    "😀 𝒜 seen\x00 <b>today</b> &amp; well.\r\n\r\n  Zorvex 20 mg caused arm and leg pain.\r"
    "Stopped Quilox 🙂 for a dry\r\ncough.\nStarted Mendol for gout."
)


def span_of(words, text=STUDIO_TEXT):
    return text.index(words), text.index(words) + len(words)


STUDIO_NOTE = Document(
    "accepted",
    STUDIO_TEXT,
    (
        Entity(
            "T1", "Drug", (span_of("Zorvex"),), 0.99, False, {"status": "active"}, {"status": 0.75}
        ),
        Entity("T2", "Strength", (span_of("20 mg"),), 0.9, mismatched=True),
        Entity(
            "T3", "ADE", (span_of("arm"), span_of("pain")), 0.8, False, {"assertion": "present"}
        ),
        Entity(
            "T4", "Drug", (span_of("Quilox"),), 0.7, False, {"status": "active"}, {"status": 0.5}
        ),
        Entity("T5", "ADE", (span_of("dry\r\ncough"),), 0.6, False, {"assertion": "possible"}),
        Entity("T6", "Reason", (span_of("dry\r\ncough"),), 0.25),
    ),
    (
        Relation("Strength-Drug", "T2", "T1", 0.95),
        Relation("ADE-Drug", "T3", "T1", 0.85, reversed=True),
        Relation("ADE-Drug", "T5", "T4"),
    ),
    {"person_id": "007", "weight": 70.5, "text": "a title", "ward": None},
)
STUDIO_NOTES = [
    *(replace(STUDIO_NOTE, id=name) for name in ("accepted", "corrected", "skipped", "untouched")),
    Document("no findings", "Seen today.", meta=dict.fromkeys(STUDIO_NOTE.meta)),
]
STUDIO_ORIGIN = Origin(CLINICAL, person_column="person_id")
"""With `STUDIO_NOTES`, what went into a real Label Studio for its export in formats/."""


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def content_of(document):
    """Everything but entity ids, which brat renumbers, and scores, which it cannot hold."""
    number = {entity.id: n for n, entity in enumerate(document.entities)}
    return (
        document.text,
        [(e.type, e.spans, e.mismatched, dict(e.attributes)) for e in document.entities],
        [(r.type, number[r.head], number[r.tail], r.reversed) for r in document.relations],
    )


AWKWARD = [*"ab n \\\t\r\n\x00\x0c\x85\u2028\ufeff\uffffé测😀<&\"'%./", "\r\n", "]]>"]
awkward_text = st.lists(st.sampled_from(AWKWARD), max_size=25).map("".join)
note_ids = awkward_text.map(lambda text: text[:8]) | st.sampled_from(
    ["007", "..", "../x", "README", "a.txt", "a.bioc.xml", "%41"]
)


@st.composite
def documents(draw, texts=awkward_text, ids=note_ids):
    text = draw(texts)
    if not text:
        return Document(draw(ids), text)
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True)
    spans = st.lists(span.map(lambda ends: tuple(sorted(ends))), min_size=1, max_size=4)
    types = st.sampled_from(["Drug", "ADE", "Drug_By Patient"])
    attributes = st.dictionaries(
        st.sampled_from(["status", "type", "label", "drug id", "medrel:score", "é<"]),
        st.sampled_from(["true", "not taken", "a|b, c", "ü&"]),
        max_size=2,
    )
    prefix = draw(st.sampled_from(["T", "", "a b\n"]))
    entities = tuple(
        Entity(
            f"{prefix}{n}",
            draw(types),
            tuple(draw(spans)),
            None,
            draw(st.booleans()),
            draw(attributes),
        )
        for n in range(draw(st.integers(0, 4)))
    )
    relations = ()
    if entities:
        end = st.sampled_from([entity.id for entity in entities])
        kinds = st.sampled_from(["adverse", "manner/route", "caused by"])
        relation = st.builds(Relation, kinds, end, end, st.none(), st.booleans())
        relations = tuple(draw(st.lists(relation, max_size=3)))
    return Document(draw(ids), text, entities, relations)
