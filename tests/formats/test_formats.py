import json
import tempfile
from dataclasses import replace
from pathlib import Path

import bioc
import pytest
from annotated import ANN, MADE_XML, NOTE, TEXT, content_of, documents, seeded, write_files
from bioc import biocjson, biocxml, brat
from hypothesis import given
from hypothesis import strategies as st

from medrel import Document, Entity, MedrelError, Relation
from medrel.formats import detect_format, read_documents, write_documents
from medrel.formats.records import from_record, to_record

OUTPUTS = [
    ("brat", "b"),
    ("made", "m"),
    ("bioc", "x.xml"),
    ("bioc", "x.json"),
    ("jsonl", "x.jsonl"),
]
READER_FILES = Path(__file__).parents[3] / "shared" / "reader_files"
DRUGS = ["aspirin", "heparin", "warfarin", "insulin", "digoxin", "codeine"]


def read(folder, files):
    return list(read_documents(write_files(folder, files)))


def drug_lines(starts):
    return "".join(
        f"T{n}\tDrug {start} {start + len(drug)}\t{drug}\n"
        for n, (drug, start) in enumerate(zip(DRUGS, starts, strict=True), start=1)
    )


def collection(*passages):
    return json.dumps({"documents": [{"id": "d", "passages": passages}]})


def annotation(name, offset, length, text, type="Drug"):
    location = {"offset": offset, "length": length}
    return {"id": name, "infons": {"type": type}, "text": text, "locations": [location]}


@seeded(60)
@given(st.lists(documents(), min_size=1, max_size=3, unique_by=lambda document: document.id))
def test_a_trip_through_every_format_loses_nothing(notes):
    expected = {note.id: content_of(note) for note in notes}
    with tempfile.TemporaryDirectory() as folder:
        for format, name in OUTPUTS:
            assert write_documents(notes, Path(folder, name), format) == len(notes)
            assert detect_format(Path(folder, name)) == format
            notes = list(read_documents(Path(folder, name)))
            assert {note.id: content_of(note) for note in notes} == expected


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
def test_probabilities_are_kept_or_reported_and_files_are_private(tmp_path, caplog, format, name):
    note = replace(NOTE, relations=(Relation("ADE-Drug", "T3", "T1", 0.25),))
    write_documents([note], tmp_path / "out" / name, format)
    (back,) = read_documents(tmp_path / "out" / name)
    assert back.relations[0].score == (None if format == "brat" else 0.25)
    assert ("brat cannot hold" in caplog.text) == (format == "brat")
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
def test_repeated_note_ids_write_nothing(tmp_path, format, name):
    with pytest.raises(MedrelError, match="two notes have the id n1"):
        write_documents([NOTE, NOTE], tmp_path / name, format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "library"), [("x.xml", biocxml), ("x.json", biocjson)])
def test_the_bioc_package_validates_our_bioc(tmp_path, name, library):
    write_documents([replace(NOTE, text=TEXT + "\r\n😀")], tmp_path / name, "bioc")
    with (tmp_path / name).open("rb") as file:
        loaded = library.load(file)
    bioc.validate(loaded)
    (passage,) = loaded.documents[0].passages
    assert passage.text == TEXT + "\r\n😀"
    assert (len(passage.annotations), len(passage.relations)) == (3, 2)


def test_brat_is_read_and_written_as_n2c2_has_it(tmp_path):
    assert read(tmp_path / "in", {"n1.txt": TEXT, "n1.ann": ANN}) == [NOTE]
    write_documents([NOTE, Document("empty", "")], tmp_path / "out", "brat")
    assert (tmp_path / "out/n1.ann").read_text() == ANN
    assert (tmp_path / "out/empty.ann").read_text() == ""


def test_brat_cuts_a_mention_at_a_line_break_and_never_writes_a_blank_quote(tmp_path):
    note = Document("n", TEXT, (Entity("T1", "ADE", ((22, 31),)), Entity("T2", "ADE", ((6, 7),))))
    write_documents([note], tmp_path, "brat")
    written = (tmp_path / "n.ann").read_text()
    assert written.startswith("T1\tADE 22 25;26 31\tdry cough\n")
    assert all(len(line.strip().split("\t")) == 3 for line in written.splitlines())
    assert len(brat.loads_ann(written).entities) == 2
    assert list(read_documents(tmp_path)) == [note]


@pytest.mark.parametrize(
    "ann",
    [
        "\ufeff" + ANN,
        ANN.replace("\n", "\r\n"),
        ANN.replace("\n", "\r"),
        ANN.replace("\n", "\t\n\n"),
        ANN.replace("\t", "    "),
        ANN.replace("T1\t", "T1 \t").rstrip(),
        ANN.replace("dry cough", "dry\ncough"),
        ANN.replace("\tZorvex", ""),
        ANN.replace("Arg2:T1", "Arg2:E1") + "E1\tDrug:T1\n",
    ],
)
def test_brat_as_people_save_it(tmp_path, ann):
    assert read(tmp_path, {"n1.txt": TEXT, "n1.ann": ann, "._n1.ann": b"\xff"}) == [NOTE]


def test_one_brat_file_brings_its_companions(tmp_path):
    write_files(tmp_path, {"n1.TXT": TEXT, "n1.ANN": ANN, "other.txt": "x"})
    assert list(read_documents(tmp_path / "n1.ANN")) == [NOTE]


def test_brat_reports_what_it_does_not_keep(tmp_path, caplog):
    extra = (
        "A1\tNegated T8\nN1\tRef T1 db:1\tx\n*\tEquiv T1 T2\nR3\tX Arg1:T1 Arg2:T9\nT4\tX 3 3\t\n"
    )
    files = {"n1.txt": TEXT, "n1.a1": ANN, "n1.a2": extra, "README.txt": "about"}
    assert read(tmp_path, files) == [NOTE]
    for what in ("attributes", "normalisations", "equivalences", "(not kept): R3", "kept): T4"):
        assert what in caplog.text


def test_roles_orient_a_brat_relation_and_its_order_is_remembered(tmp_path):
    (note,) = read(tmp_path, {"n.txt": TEXT, "n.ann": ANN.replace("1:T3 Arg2:T1", "2:T1 Arg1:T3")})
    assert note.relations[1] == Relation("ADE-Drug", "T3", "T1", reversed=True)


def test_repeated_ids_are_renamed_unless_a_relation_becomes_ambiguous(tmp_path):
    (note,) = read(tmp_path, {"n.txt": TEXT, "n.ann": ANN + "T1\tDrug 0 6\tZorvex\n"})
    assert [entity.id for entity in note.entities] == ["T1", "T2", "T3", "T4"]
    with pytest.raises(MedrelError, match="R1 names T1"):
        read(tmp_path, {"n.ann": ANN + "T1\tDrug 7 9\t20\n"})


@pytest.mark.parametrize(
    ("prefix", "separator", "count"),
    [
        ("", "\r\n", len),
        ("", "\r\n", lambda text: len(text.replace("\r", ""))),
        ("", "\n", lambda text: len(text.replace("\n", "\r\n"))),
        ("\ufeff", " ", len),
        ("\ufeff", " ", lambda text: len(text) - 1),
        ("é", " µ测 ", lambda text: len(text.encode())),
        ("", " 😀é ", lambda text: len(text.encode("utf-16-le")) // 2),
        ("\ufeff", "é\r\n", lambda text: len(text[1:].replace("\r", "").encode())),
    ],
)
def test_offsets_are_counted_as_the_quotes_show(tmp_path, prefix, separator, count):
    text = prefix + separator.join(DRUGS)
    starts = [count(text[: text.index(drug)]) for drug in DRUGS]
    (note,) = read(tmp_path, {"n.txt": text, "n.ann": drug_lines(starts)})
    assert note.text == text
    assert [(note.text_of(e), e.mismatched) for e in note.entities] == [(d, False) for d in DRUGS]


def test_a_few_contradictions_are_kept_flagged_and_reported_without_text(tmp_path, caplog):
    ann = ANN.replace("20 mg", "40 mg") + "T4\tADE 26 40\tcough at night\n"
    (note,) = read(tmp_path, {"n.txt": TEXT, "n.ann": ann})
    assert [e.id for e in note.entities if e.mismatched] == ["T2", "T4"]
    assert [e.spans for e in note.entities if e.mismatched] == [((7, 12),), ((26, 32),)]
    assert (len(note.relations), len(note.for_training().relations)) == (2, 1)
    assert "n.ann: mentions that contradict" in caplog.text and "T2, T4" in caplog.text
    assert "mg" not in caplog.text and "cough" not in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("HEADER " + " ".join(DRUGS), r"\+7 characters away"),
        ("   ".join(DRUGS), "spacing"),
        ("A different patient altogether, who takes nothing at all.", "another note"),
        ("e\u0301 " + " ".join(DRUGS), "accents"),
        ("", "note is empty"),
    ],
)
def test_a_file_that_disagrees_throughout_names_the_cause(tmp_path, text, cause):
    starts = [" ".join(DRUGS).index(drug) for drug in DRUGS]
    with pytest.raises(MedrelError, match=rf"n\.ann.*{cause}"):
        read(tmp_path, {"n.txt": text, "n.ann": drug_lines(starts)})


def test_notes_that_share_a_name_keep_their_folders(tmp_path):
    files = {"train/1.txt": "a", "test/1.txt": "b", "test/2.txt": "c"}
    assert {d.id: d.text for d in read(tmp_path, files)} == {
        "train/1": "a",
        "test/1": "b",
        "2": "c",
    }


@pytest.mark.parametrize("part", [".", "annotations", "annotations/1_9.bioc.xml", "corpus"])
def test_made_is_found_from_any_part_of_a_set(tmp_path, part):
    write_files(tmp_path, {"corpus/1_9": TEXT, "annotations/1_9.bioc.xml": MADE_XML})
    (note,) = read_documents(tmp_path / part)
    assert (note.id, note.text, note.relations) == ("1_9", TEXT, (Relation("adverse", "2", "1"),))
    assert not any(entity.mismatched for entity in note.entities)


def test_made_is_oriented_by_types_and_written_in_the_files_order(tmp_path):
    swapped = MADE_XML.replace('refid="1"', "?").replace('refid="2"', 'refid="1"')
    swapped = swapped.replace("<node ?", '<node refid="2"')
    (note,) = read(tmp_path / "in", {"corpus/1_9": TEXT, "annotations/1_9.bioc.xml": swapped})
    assert note.relations == (Relation("adverse", "2", "1", reversed=True),)
    usual = replace(note, id="1_8", relations=(Relation("adverse", "2", "1"),))
    write_documents([note, usual], tmp_path / "out", "made")
    for name, order in (("1_9", ["2", "1"]), ("1_8", ["1", "2"])):
        loaded = biocxml.loads((tmp_path / f"out/annotations/{name}.bioc.xml").read_text())
        (passage,) = loaded.documents[0].passages
        assert not passage.text and passage.annotations[1].text == "dry\\ncough"
        assert [node.refid for node in passage.relations[0].nodes] == order


def test_general_bioc_named_like_made_keeps_its_direction(tmp_path):
    write_documents([NOTE], write_files(tmp_path, {"n1.txt": TEXT}) / "n1.bioc.xml", "bioc")
    assert list(read_documents(tmp_path)) == [NOTE]


@pytest.mark.parametrize("count", [len, lambda text: len(text.encode())])
def test_bioc_passages_in_bytes_or_characters_with_their_own_ids(tmp_path, count):
    title, body = "Über aspirin", "5 µg heparin: rash"
    start = count(title) + 1
    link = {"infons": {"type": "x"}, "nodes": [{"refid": "2"}, {"refid": "1"}]}
    second = [annotation("1", start + count("5 µg "), 7, "heparin")]
    second.append(annotation("2", start + count("5 µg heparin: "), 4, "rash", "ADE"))
    content = collection(
        {
            "offset": 0,
            "text": title,
            "annotations": [annotation("1", count("Über "), 7, "aspirin")],
        },
        {"offset": start, "text": body, "annotations": second, "relations": [link]},
    )
    (note,) = read(tmp_path, {"c.json": content})
    assert note.text == f"{title}\n{body}"
    assert [note.text_of(entity) for entity in note.entities] == ["aspirin", "heparin", "rash"]
    assert note.text_of(note.entities_by_id()[note.relations[0].tail]) == "heparin"


def test_records_hold_optional_keys_only_when_set():
    record = to_record(NOTE)
    assert record["entities"][0] == {"id": "T1", "type": "Drug", "spans": [[0, 6]]}
    assert record["relations"][0] == {"type": "Strength-Drug", "head": "T2", "tail": "T1"}
    assert from_record(record) == NOTE
    assert from_record({"id": 7, "text": "", "entities": None}) == Document("7", "")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "Looked for brat.*MADE.*BioC.*JSONL.*found no files"),
        ({"a.pdf": "", "b.pdf": ""}, r"found these files: 2 \.pdf"),
        ({"n.ann": ANN}, r"looked for n\.txt"),
        ({"annotations/1_9.bioc.xml": MADE_XML}, r"looked for \.\./corpus/1_9"),
        ({"n.txt": b"caf\xe9", "n.ann": ""}, r"n\.txt is not UTF-8"),
        ({"n.txt": TEXT, "n.ann": ANN + TEXT}, r"n\.ann, line 6"),
        ({"n.jsonl": '\n{"id": "a", "text": ["Zorvex"]}'}, "line 2: text"),
        ({"n.jsonl": '{"id": "a", "text": "Zorvex\\ud800"}'}, "line 1: text: character 6"),
        ({"n.jsonl": '[\n{"id": "a", "text": "Zorvex"}]'}, "line 1 is not one whole JSON object"),
        ({"n.jsonl": '{"id": "a", "text": "Zorvex"}\n' * 2}, "two notes have the id a"),
        ({"n.jsonl": json.dumps(to_record(NOTE)).replace('d": "T3', 'd": "T9', 1)}, r"1\.head"),
        ({"n.jsonl": json.dumps(to_record(replace(NOTE, text="Zorvex")))}, "T2.*beyond"),
        ({"c.json": collection(*[{"offset": 0, "text": "Zorvex"}] * 2)}, "overlaps"),
        ({"c.json": collection({"offset": 10**11, "text": "Zorvex"})}, "limit"),
    ],
)
def test_errors_say_where_and_what_without_note_text(tmp_path, files, message):
    with pytest.raises(MedrelError, match=message) as error:
        read(tmp_path, files)
    assert "Zorvex" not in str(error.value)


@pytest.mark.skipif(not READER_FILES.is_dir(), reason="the public reader files are absent")
@pytest.mark.parametrize(
    ("folder", "entities", "relations"),
    [
        ("brat_events", 965, 670),
        ("bionlp_a1_a2", 401, 203),
        ("brat_tutorials", 119, 60),
        ("bioc_examples", 5, 2),
        ("bioc_cdr", 9773, 0),
    ],
)
def test_public_files(folder, entities, relations):
    notes = list(read_documents(READER_FILES / folder))
    assert sum(len(note.entities) for note in notes) == entities
    assert sum(len(note.relations) for note in notes) == relations


def test_bioc_given_as_xml_and_json_is_read_once_where_they_agree(tmp_path):
    drug = Entity("T1", "Drug", ((0, 7),))
    notes = [Document(id, "aspirin", (drug,)) for id in "12"]
    write_documents(notes, tmp_path / "Test.BioC.json", "bioc")
    notes[1] = replace(notes[1], entities=(replace(drug, attributes={"status": "past"}),))
    write_documents(notes, tmp_path / "Test.BioC.xml", "bioc")
    assert [note.id for note in read_documents(tmp_path)] == ["1", "2", "Test.BioC.xml/2"]
