"""`files/label-studio-export.json` is what Label Studio 1.23.2 wrote for `STUDIO_NOTES`.

Three of them were submitted in its editor, one after the corrections that the second test lists.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from annotated import (
    NOTE,
    STUDIO_NOTE,
    STUDIO_NOTES,
    STUDIO_ORIGIN,
    STUDIO_TEXT,
    content_of,
    documents,
    seeded,
    write_files,
)
from hypothesis import given

from medrel import MedrelError, Relation
from medrel.formats import read_documents, read_origin, write_documents
from medrel.schema import CLINICAL, STATUSES

EXPORT = Path(__file__).parent / "files/label-studio-export.json"


@pytest.fixture
def task():
    return json.loads(EXPORT.read_text())[0]


def results_of(task):
    return task["annotations"][0]["result"]


def region(task, name, kind="labels"):
    return next(r for r in results_of(task) if (r.get("id"), r["type"]) == (name, kind))


def read(folder, *tasks):
    return list(read_documents(write_files(folder, {"p.json": json.dumps(tasks)}) / "p.json"))


def test_a_real_export_reads_back_whole_without_the_tasks_that_nobody_submitted(caplog):
    accepted, corrected, empty = read_documents(EXPORT)
    assert (accepted, corrected.id, empty) == (STUDIO_NOTE, "corrected", STUDIO_NOTES[-1])
    assert read_origin(EXPORT) == STUDIO_ORIGIN
    assert "nobody submitted, or that were skipped (not read): 2" in caplog.text


def test_corrections_made_in_the_real_editor():
    _, note, _ = read_documents(EXPORT)
    found = {note.text_of(entity): entity for entity in note.entities}
    assert "20 mg" not in found
    assert (found["Quilox"].attributes, found["Quilox"].score) == ({"status": "stopped"}, None)
    assert (found["Mendol"].type, found["Mendol"].attributes) == ("Drug", {"status": "active"})
    assert found["well"].type == "Duration"
    # Drawn from the drug, and given no label.
    assert note.relations[-1] == Relation("Reason-Drug", found["gout"].id, found["Mendol"].id)


def test_tasks_are_still_written_as_the_real_editor_took_them(tmp_path, task):
    write_documents([STUDIO_NOTE], tmp_path, "label-studio", origin=STUDIO_ORIGIN)
    (written,) = json.loads((tmp_path / "tasks.json").read_text())
    assert (written["data"], written["meta"]) == (task["data"], task["meta"])
    submitted = [{k: v for k, v in r.items() if k != "origin"} for r in results_of(task)]
    by_kind = sorted(written["predictions"][0]["result"], key=lambda r: r["type"] == "relation")
    assert by_kind == submitted
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.iterdir())


def test_the_config_offers_the_schemas_labels_and_any_others(tmp_path):
    other = replace(NOTE.entities[0], type="A & <B>", attributes={"text": "x"})
    note = replace(NOTE, entities=(other,), relations=())
    write_documents([note], tmp_path, "label-studio", origin=STUDIO_ORIGIN)
    view = ElementTree.parse(tmp_path / "config.xml")

    def values(path):
        return tuple(element.get("value") for element in view.iterfind(path))

    assert values(".//Label") == (*CLINICAL.entity_types, "A & <B>")
    assert values(".//Relation") == (*CLINICAL.relation_names, "same mention")
    assert values(".//Choices[@name='status'][@whenLabelValue='Drug']/Choice") == STATUSES
    names = [element.get("name") for element in view.iterfind(".//*[@name]")]
    assert len(set(names)) == len(names) == 5


@seeded(60)
@given(documents())
def test_any_note_comes_back_from_its_tasks(note):
    entities = tuple(replace(e, spans=tuple(sorted(e.spans))) for e in note.entities)
    links = {(r.head, r.tail): r for r in note.relations}
    note = replace(note, entities=entities, relations=tuple(links.values()), meta={"id": 1})
    with tempfile.TemporaryDirectory() as folder:
        write_documents([note], folder, "label-studio")
        (back,) = read_documents(folder)
    assert (back.id, back.meta, content_of(back)) == (note.id, note.meta, content_of(note))


def test_offsets_in_utf16_are_recounted(tmp_path, task):
    for result in results_of(task):
        for side in ("start", "end") if "value" in result else ():
            before = STUDIO_TEXT[: result["value"][side]]
            result["value"][side] = len(before.encode("utf-16-le")) // 2
    assert read(tmp_path, task) == [STUDIO_NOTE]


def test_an_arrow_follows_a_mention_whose_type_was_changed(tmp_path, task):
    region(task, "T2").update(origin="prediction-changed")
    region(task, "T2")["value"]["labels"] = ["Dosage"]
    (note,) = read(tmp_path, task)
    assert note.relations[0] == Relation("Dosage-Drug", "T2", "T1")


def test_arrows_that_point_left_or_have_two_labels(tmp_path, task):
    del task["data"]["medrel"], task["meta"]
    results_of(task)[-1].update(direction="left", labels=["a", "b"])
    (note,) = read(tmp_path, task)
    assert note.relations[2:] == (Relation("a", "T4", "T5"), Relation("b", "T4", "T5"))


def test_fragments_share_a_label_and_any_may_correct_an_attribute(tmp_path, task):
    results_of(task).append(region(task, "T3", "choices") | {"id": "T3-1"})
    results_of(task)[-1]["value"] = {"choices": ["absent"]}
    assert read(tmp_path, task)[0].entities[2].attributes == {"assertion": "absent"}
    region(task, "T3-1")["value"]["labels"] = ["Reason"]
    with pytest.raises(MedrelError, match="task 6: the regions T3 and T3-1"):
        read(tmp_path, task)


def test_ground_truth_wins_and_otherwise_the_latest_annotation(tmp_path, task):
    task["annotations"].insert(0, {"result": [], "updated_at": "2999-01-01T00:00:00Z"})
    assert not read(tmp_path, task)[0].entities
    task["annotations"][1]["ground_truth"] = True
    assert read(tmp_path, task) == [STUDIO_NOTE]


def test_another_projects_note_is_found_by_its_quotes(tmp_path, task):
    task["data"] = {"text": "Clinic letter", "body": task["data"]["text"]}
    (note,) = read(tmp_path, task)
    assert (note.id, note.text, note.meta) == ("6", STUDIO_TEXT, {"text": "Clinic letter"})


def test_an_export_beside_its_tasks_is_read_alone(tmp_path):
    write_documents(STUDIO_NOTES, tmp_path, "label-studio")
    write_files(tmp_path, {"project-1.json": EXPORT.read_bytes()})
    assert list(read_documents(tmp_path)) == list(read_documents(EXPORT))


def test_exports_that_would_lose_the_annotations_are_refused(tmp_path, task):
    with pytest.raises(MedrelError, match=r"JSON-MIN.*Export as JSON"):
        list(read_documents(EXPORT.with_name("label-studio-minimal.json")))
    with pytest.raises(MedrelError, match="none of its tasks has been submitted"):
        read(tmp_path, task | {"annotations": []})
    region(task, "T1")["type"] = "hypertextlabels"
    with pytest.raises(MedrelError, match="not in plain text"):
        read(tmp_path, task)
