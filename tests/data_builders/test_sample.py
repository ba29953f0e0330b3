"""The bundled notes, and the markup that they are stored in."""

import re
from collections import Counter

import pytest

from data_builders.sample import load_sample
from data_builders.sample.markup import parse_note
from medrel.schema import MADE, N2C2, is_ade_or_reason

both_schemas = pytest.mark.parametrize("schema", [MADE, N2C2], ids=lambda schema: schema.name)
TYPES = {"Drug": "Drug", "Str": "Strength", "Why": "Reason", "ADE": "ADE", "Sev": None}


def all_notes(schema):
    return [note for notes in load_sample(schema.name).values() for note in notes]


def links(note):
    entities = note.entities_by_id()
    return [(r.type, entities[r.head], entities[r.tail]) for r in note.relations]


def test_markup_gives_text_offsets_and_links():
    marked = "[Mild|Sev>x] [rash|ADE#x>a|Why>b,c] on [Zor\nvex|Drug#a]: [A|Drug#b], [B|Drug#c]"
    note = parse_note("1", marked, TYPES, N2C2)
    assert note.text == "Mild rash on Zor\nvex: A, B"
    assert [(e.id, e.type, e.start, e.end) for e in note.entities] == [
        ("T1", "ADE", 5, 9),
        ("T2", "Reason", 5, 9),
        ("T3", "Drug", 13, 20),
        ("T4", "Drug", 22, 23),
        ("T5", "Drug", 25, 26),
    ]
    assert [(r.type, r.head, r.tail) for r in note.relations] == [
        ("ADE-Drug", "T1", "T3"),
        ("Reason-Drug", "T2", "T4"),
        ("Reason-Drug", "T2", "T5"),
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "[A|Medicine]",
        "[A|Drug#]",
        "[A|Drug#a] [B|Drug#a]",
        "[A|Drug#a] [5 mg|Str>b]",
        "[rash|ADE#a] [5 mg|Str>a]",
    ],
)
def test_mistaken_markup_is_refused(marked):
    with pytest.raises(ValueError, match="sample note 9"):
        parse_note("9", marked, TYPES, N2C2)


@pytest.mark.parametrize(("schema", "id_shape"), [(MADE, r"\d+_1"), (N2C2, r"\d+")])
def test_distinct_notes_are_split_four_to_one(schema, id_shape):
    assert {name: len(notes) for name, notes in load_sample(schema.name).items()} == {
        "train": 56,
        "test": 14,
    }
    notes = all_notes(schema)
    assert len({note.id for note in notes}) == len({note.text for note in notes}) == len(notes)
    assert all(re.fullmatch(id_shape, note.id) for note in notes)


def test_both_corpora_share_their_text():
    assert [note.text for note in all_notes(MADE)] == [note.text for note in all_notes(N2C2)]


@both_schemas
def test_mentions_are_whole_words_and_no_markup_is_left(schema):
    for note in all_notes(schema):
        assert not re.search(r"[][]|===|\w\|\w", note.text), note.id
        assert len(set(note.relations)) == len(note.relations), note.id
        padded = f" {note.text} "
        for entity in note.entities:
            assert note.text_of(entity) == note.text_of(entity).strip(), (note.id, entity.id)
            assert not padded[entity.start].isalnum(), (note.id, entity.id)
            assert not padded[entity.end + 1].isalnum(), (note.id, entity.id)


@both_schemas
@pytest.mark.parametrize(("split", "fewest"), [("train", 40), ("test", 10)])
def test_every_type_is_well_represented(schema, split, fewest):
    notes = load_sample(schema.name)[split]
    entities = Counter(entity.type for note in notes for entity in note.entities)
    relations = Counter(relation.type for note in notes for relation in note.relations)
    assert set(entities) == set(schema.entity_types)
    assert set(relations) == set(schema.relation_names)
    assert min(*entities.values(), *relations.values()) >= fewest


def test_reasons_adverse_events_and_severities_are_always_linked():
    for note in all_notes(MADE):
        heads = {relation.head for relation in note.relations}
        for entity in note.entities:
            if entity.type in {"Indication", "ADE", "Severity"}:
                assert entity.id in heads, (note.id, entity.id)


@pytest.mark.parametrize("split", ["train", "test"])
def test_each_split_has_the_hard_cases(split):
    distant = shared_spans = broken_lines = 0
    for note in load_sample("n2c2")[split]:
        drugs = [entity for entity in note.entities if entity.type == "Drug"]
        for name, head, tail in links(note):
            start, end = sorted((head.start, tail.start))
            sentence_ends = len(re.findall(r"\.\s", note.text[start:end]))
            drug_between = any(start < drug.start < end for drug in drugs)
            distant += is_ade_or_reason(name) and sentence_ends >= 2 and drug_between
        shared_spans += len(note.entities) - len({entity.spans for entity in note.entities})
        broken_lines += sum("\n" in note.text_of(entity) for entity in note.entities)
    assert distant >= 10
    assert shared_spans >= 3
    assert broken_lines >= 1
