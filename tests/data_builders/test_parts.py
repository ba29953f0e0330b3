"""Finding a corpus's parts, and splitting it by patient. Nothing here needs a tokenizer."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from annotated import seeded, write_files
from hypothesis import given
from hypothesis import strategies as st

from data_builders import load_corpus
from data_builders.parts import parts_in
from data_builders.splitting import split_notes
from medrel import Document, Entity, MedrelError, Relation
from medrel.formats import Origin, write_documents
from medrel.schema import CLINICAL


def note(note_id, **meta):
    entities = (Entity("T1", "Drug", ((0, 6),)), Entity("T2", "ADE", ((7, 11),)))
    link = Relation("ADE-Drug", "T2", "T1")
    return Document(str(note_id), f"zorvex rash {note_id}", entities, (link,), meta)


def corpus_in(folder, format, layout):
    for name, note_ids in layout.items():
        write_documents(map(note, note_ids), folder / name, format)
    return folder


def ids(format, source):
    parts = load_corpus(format, source, None).notes
    return {split: "".join(note.id for note in part) for split, part in parts.items()}


PARTS = {"train": "ab", "validation": "c", "test": "d"}


@pytest.mark.parametrize(
    ("format", "names"),
    [
        ("brat", ("train_data", "dev_data", "test_data")),
        ("n2c2", ("train_data", "dev_data", "test_data")),
        ("brat", ("my-test/Training Set", "my-test/ValidationSet", "my-test/TestSet")),
        ("brat", ("train", "train/dev", "train/test")),
        ("bioc", ("Train.BioC.XML", "Dev.BioC.XML", "Test.BioC.XML")),
        ("bioc", ("CDR_TrainingSet.xml", "CDR_DevelopmentSet.xml", "CDR_TestSet.xml")),
        ("bioc", ("train/1.xml", "devel/1.xml", "test/1.xml")),
        ("jsonl", ("ade-train.jsonl", "ade-val.ndjson", "ade-test.jsonl")),
    ],
)
def test_one_rule_finds_the_parts_packed_or_not(tmp_path, format, names):
    layout = dict(zip(names, PARTS.values(), strict=True))
    folder = corpus_in(tmp_path / "corpus", "brat" if format == "n2c2" else format, layout)
    write_files(folder, {"test_statistics.json": "{}", "README.md": "Read me"})
    assert ids(format, folder) == PARTS
    assert ids(format, shutil.make_archive(folder, "zip", tmp_path, "corpus")) == PARTS


@pytest.mark.parametrize("name", ["latest", "contest", "interval", "device", "strain", "tests"])
def test_a_word_within_another_names_no_part(name):
    assert parts_in(name) == []


@pytest.mark.parametrize("layout", ["{}.BioC", "{0}/{0}"])
def test_a_part_given_as_xml_and_json_is_read_once(tmp_path, layout):
    for part, note_ids in PARTS.items():
        name = layout.format(part)
        write_documents(map(note, note_ids), tmp_path / f"{name}.XML", "bioc")
        write_files(tmp_path, {f"{name}.JSON": json.dumps({"documents": [*map(bioc, note_ids)]})})
    assert ids("bioc", tmp_path) == PARTS


def bioc(note_id):
    def annotation(name, kind, text, offset):
        locations = [{"offset": offset, "length": len(text)}]
        return {"id": name, "infons": {"type": kind}, "text": text, "locations": locations}

    mentions = [annotation("T1", "Drug", "zorvex", 0), annotation("T2", "ADE", "rash", 7)]
    nodes = [{"refid": "T2", "role": "Arg1"}, {"refid": "T1", "role": "Arg2"}]
    return {
        "id": note_id,
        "passages": [{"offset": 0, "text": note(note_id).text, "annotations": mentions}],
        "relations": [{"id": "R1", "infons": {"type": "ADE-Drug"}, "nodes": nodes}],
    }


def test_files_may_share_ids_but_not_disagree_on_a_note(tmp_path):
    corpus_in(tmp_path, "jsonl", {"train_1.jsonl": "a", "dev.jsonl": "c"})
    write_documents([replace(note("b"), id="a")], tmp_path / "train_2.jsonl", "jsonl")
    assert ids("jsonl", tmp_path)["train"] == "a" + "train_2.jsonl/a"
    write_documents([replace(note("a"), relations=())], tmp_path / "train_2.jsonl", "jsonl")
    with pytest.raises(MedrelError, match="different versions of note a"):
        ids("jsonl", tmp_path)


def test_one_files_name_does_not_take_it_out_of_the_test_folder(tmp_path):
    layout = {"train.xml": "ab", "dev.xml": "c", "test/d.xml": "d", "test/training_day.xml": "e"}
    assert ids("bioc", corpus_in(tmp_path, "bioc", layout)) == PARTS | {"test": "de"}


def test_other_annotated_folders_are_left_out_aloud(tmp_path, caplog):
    layout = PARTS | {"old/train": "x", "predictions": "d"}
    assert ids("brat", corpus_in(tmp_path, "brat", layout)) == PARTS
    assert f"Left out the annotated files in {tmp_path / 'old'}, {tmp_path / 'pred'}" in caplog.text


def test_unannotated_test_notes_are_never_trained_on(tmp_path):
    folder = corpus_in(tmp_path, "brat", {"flat": "ab"}) / "flat"
    with pytest.raises(MedrelError, match="for train/"):
        ids("brat", write_files(folder, {"test/d.txt": "a test note"}))


def test_a_part_may_keep_its_notes_and_annotations_apart(tmp_path):
    corpus_in(tmp_path, "brat", PARTS)
    for file in [*tmp_path.glob("train/*.txt"), *tmp_path.glob("train/*.ann")]:
        folder = tmp_path / "train" / ("text" if file.suffix == ".txt" else "train_ann")
        folder.mkdir(exist_ok=True)
        file.rename(folder / file.name)
    assert ids("brat", tmp_path) == PARTS


def test_a_file_keeps_its_stated_roles_for_the_labels_that_occur(tmp_path):
    stated = replace(CLINICAL, entity_types=CLINICAL.entity_types[::-1])
    renamed = replace(stated.relation_types[-1], column="harm", role="reason")
    stated = replace(stated, relation_types=(*stated.relation_types[:-1], renamed))
    write_documents(map(note, "ab"), tmp_path / "a.jsonl", "jsonl", origin=Origin(stated))
    schema = load_corpus("jsonl", tmp_path / "a.jsonl", None).schema
    assert (schema.entity_types, schema.relation_types) == (("ADE", "Drug"), (renamed,))


@pytest.mark.parametrize(("key", "origin"), [("MRN", None), ("who", Origin(person_column="who"))])
def test_the_patient_is_the_usual_key_or_the_stated_one(tmp_path, key, origin):
    notes = [note(n, **{key: (n % 10, str(n % 10), float(n % 10))[n // 10]}) for n in range(30)]
    write_documents(notes, tmp_path / "notes.jsonl", "jsonl", origin=origin)
    for seed in range(3):
        held_out = load_corpus("jsonl", tmp_path / "notes.jsonl", seed).notes["validation"]
        assert (len(held_out), len({int(note.id) % 10 for note in held_out})) == (3, 1)


@seeded(60)
@given(st.lists(st.none() | st.integers(0, 6), min_size=2, max_size=40), st.integers(0, 99))
def test_a_patient_is_on_one_side_and_no_note_is_lost(patients, seed):
    notes = [note(n, person_id=patient) for n, patient in enumerate(patients)]
    split = split_notes({"train": notes}, 0.1, seed)
    train, held_out = split["train"], split.get("validation", [])
    assert sorted(train + held_out, key=lambda note: int(note.id)) == notes
    sides = [{note.meta["person_id"] for note in side} - {None} for side in (train, held_out)]
    assert sides[0].isdisjoint(sides[1])
    assert bool(held_out) == (None in patients or len(set(patients)) > 1)


@pytest.mark.parametrize(("size", "count"), [(2, 1), (30, 3), (87, 9)])
def test_notes_without_patients_are_drawn_as_earlier_releases_drew_them(size, count):
    notes = [note(f"{n:02}", ward="A") for n in range(size)]
    drawn = sorted(np.random.default_rng(42).permutation(size)[:count])
    assert split_notes({"train": notes}, 0.1, 42)["validation"] == [notes[at] for at in drawn]


def test_a_patient_in_train_and_test_is_reported_by_note(tmp_path, caplog):
    for name, note_id in (("train", "a"), ("test", "d")):
        write_documents([note(note_id, mrn="90210")], tmp_path / f"{name}.jsonl", "jsonl")
    load_corpus("jsonl", tmp_path, None)
    assert "(the first is d) have the same patient" in caplog.text
    assert "90210" not in caplog.text
