"""Attributes and `meta` in brat, BioC and MADE, and the configs of brat's editor."""

import json
from dataclasses import replace
from datetime import date

import pytest
from annotated import ANN, MADE_XML, NOTE, STUDIO_NOTE, TEXT, write_files
from bioc import biocxml

from medrel import MedrelError
from medrel.formats import Origin, read_documents, write_documents
from medrel.schema import CLINICAL


def attributes(source):
    (note,) = read_documents(source)
    return [dict(entity.attributes) for entity in note.entities]


def test_brat_attributes_are_written_as_they_were_read(tmp_path):
    ann = ANN + "A1\tstatus T1 stopped\nA2\tNegated T3\n"
    write_files(tmp_path / "in", {"n1.txt": TEXT, "n1.ann": ann.replace("A2", "M7")})
    assert attributes(tmp_path / "in") == [{"status": "stopped"}, {}, {"Negated": "true"}]
    write_documents(read_documents(tmp_path / "in"), tmp_path / "out", "brat")
    assert (tmp_path / "out/n1.ann").read_text() == ann
    conf = (tmp_path / "out/annotation.conf").read_text()
    assert conf.endswith("[attributes]\nNegated\tArg:ADE\nstatus\tArg:Drug, Value:stopped\n")


def test_an_attribute_changed_in_brat_beats_medrels_comment(tmp_path):
    drug = replace(NOTE.entities[0], attributes={"drug status": "not taken"})
    write_documents([replace(NOTE, entities=(drug,), relations=())], tmp_path, "brat")
    ann = tmp_path / "n1.ann"
    ann.write_text(ann.read_text().replace("T1 not_taken", "T1 active"))
    assert attributes(tmp_path) == [{"drug status": "active"}]


def test_brats_configs_offer_every_label_of_the_model(tmp_path):
    write_documents([NOTE], tmp_path, "brat", origin=Origin(CLINICAL))
    conf = (tmp_path / "annotation.conf").read_text().splitlines()
    assert [line for line in conf if line.startswith("[")] == [
        *("[entities]", "[relations]", "[events]", "[attributes]")
    ]
    assert tuple(conf[1:10]) == CLINICAL.entity_types
    assert "Reason-Drug\tArg1:Reason, Arg2:Drug" in conf
    assert "assertion\tArg:ADE, Value:present|possible|absent|hypothetical|other_person" in conf
    visual = (tmp_path / "visual.conf").read_text()
    assert all(f"\n{name}\tbgColor:#" in visual for name in CLINICAL.entity_types)
    assert list(read_documents(tmp_path)) == [NOTE]


def test_infons_are_attributes_but_terminology_codes_are_not(tmp_path, caplog):
    infons = '<infon key="type">ADE</infon><infon key="assertion">absent</infon>'
    xml = MADE_XML.replace('<infon key="type">ADE</infon>', infons + '<infon key="MESH">D3</infon>')
    write_files(tmp_path, {"corpus/1_9": TEXT, "annotations/1_9.bioc.xml": xml})
    assert attributes(tmp_path) == [{}, {"assertion": "absent"}]
    assert "other infons (not kept): 1" in caplog.text


@pytest.mark.parametrize(("format", "name"), [("bioc", "x.xml"), ("bioc", "x.json"), ("made", "m")])
def test_bioc_keeps_everything_and_made_all_but_meta(tmp_path, caplog, format, name):
    write_documents([STUDIO_NOTE], tmp_path / name, format)
    assert ("kept columns (not kept): 4" in caplog.text) == (format == "made")
    expected = replace(STUDIO_NOTE, meta={}) if format == "made" else STUDIO_NOTE
    assert list(read_documents(tmp_path / name)) == [expected]


def test_other_tools_see_an_attribute_as_a_plain_infon(tmp_path):
    write_documents([STUDIO_NOTE], tmp_path / "x.xml", "bioc")
    (document,) = biocxml.loads((tmp_path / "x.xml").read_text()).documents
    assert document.passages[0].annotations[0].infons["status"] == "active"


def test_meta_is_what_strict_json_holds(tmp_path):
    file = tmp_path / "n.jsonl"
    write_documents([replace(NOTE, meta={"weight": float("nan")})], file, "jsonl")
    assert json.loads(file.read_text())["weight"] is None
    with pytest.raises(MedrelError, match=r"note n1.*Give dates as text"):
        write_documents([replace(NOTE, meta={"day": date(2020, 1, 1)})], file, "jsonl")
    file.write_bytes(b'{"id": "a", "text": "", "ward": "caf\xe9"}')
    with pytest.raises(MedrelError, match=r"line 1.*not valid UTF-8"):
        list(read_documents(file))
