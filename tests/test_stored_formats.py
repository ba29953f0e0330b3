"""What a release stored opens in every later one.

Each archive was written by the release that introduced its format, and is never rebuilt.
`format-1` holds a hub with a dataset and a tiny model of each kind, the dataset's notes, and what
each model found in the first of them. The notes are from the sample, and the weights are rounded
to compress well. `export-1`, `dataset-2` and `jsonl-2` hold only what their names say.

`joint-1` holds a tiny joint model with its int8 graphs, some invented notes with their mentions,
and what the graphs gave from the text (`joint`) and from those mentions (`linked`). Its screen is
untrained, and set to pass every token.
"""

import tarfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
from annotated import STUDIO_NOTE
from datasets import load_dataset

from data_builders import load_corpus
from medrel import MedrelError, hub
from medrel.formats import Origin, read_documents, read_origin
from medrel.inference import loading
from medrel.inference.joint.runtime import OnnxNetwork
from medrel.models.loading import load_model
from medrel.schema import BUILT_IN

FIXTURES = Path(__file__).parent / "fixtures"
ARCHIVES = sorted(FIXTURES.glob("format-*.tar.xz"))


def unpacked(name, folder):
    with tarfile.open(FIXTURES / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    return unpacked(request.param.name, tmp_path_factory.mktemp("stored"))


def findings(note):
    mentions = {(e.type, e.spans): e.score for e in note.entities}
    attributes = {
        (e.spans, name, e.attributes[name]): score
        for e in note.entities
        for name, score in e.attribute_scores.items()
    }
    return mentions | attributes | {(r.type, r.head, r.tail): r.score for r in note.relations}


@pytest.mark.parametrize("kind", ["pair", "shared", "svm", "transformer", "bilstm-crf"])
def test_a_stored_model_finds_what_it_found(stored, kind):
    note, expected = (next(read_documents(stored / f"{name}.jsonl")) for name in ("notes", kind))
    (found,) = load_model(f"{kind}@1", device="cpu", hub_dir=stored / "hub").annotate([note])
    assert any(findings(expected).values())
    assert findings(found) == pytest.approx(findings(expected), abs=1e-3)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
@pytest.mark.parametrize(("task", "results"), [(None, "joint"), ("relations", "linked")])
def test_a_stored_joint_model_finds_what_it_found(tmp_path, runtime, task, results):
    folder = unpacked("joint-1.tar.xz", tmp_path) / "joint"
    if runtime == "onnx":
        model = loading.load_model(folder, task, device="cpu")
        assert isinstance(model.network, OnnxNetwork)
    else:
        model = load_model(folder, device="cpu")
        model = model if task else model.annotator
    notes, expected = (list(read_documents(tmp_path / f"{n}.jsonl")) for n in ("notes", results))
    assert expected and all(note.relations for note in expected)
    for found, wanted in zip(model.annotate(notes), expected, strict=True):
        # int8 rounds otherwise than torch does, and differently from one CPU to another.
        assert findings(found) == pytest.approx(findings(wanted), abs=0.05)


def test_a_stored_dataset_has_its_notes_and_pairs(stored, tmp_path):
    corpus = load_corpus("notes", None, None, stored / "hub")
    notes = [note for part in corpus.notes.values() for note in part]
    assert set(notes) == set(read_documents(stored / "notes.jsonl"))
    pairs = load_dataset(str(stored / "hub/datasets/notes"), split="train_edge", cache_dir=tmp_path)
    assert (
        {(r.head, r.tail) for r in corpus.notes["train"][0].relations}
        >= {(pair["head"], pair["tail"]) for pair in pairs if pair["labels"]}
        != set()
    )
    assert len(hub.list_entries(stored / "hub")) == 6


def test_a_stored_onnx_export_finds_what_it_found(tmp_path):
    unpacked("export-1.tar.xz", tmp_path)
    note, expected = (
        next(read_documents(tmp_path / f"{n}.jsonl")) for n in ("notes", "transformer")
    )
    (found,) = load_model(tmp_path / "transformer").annotate([note])
    confident = {mention for mention, score in findings(expected).items() if score > 0.6}
    assert confident and confident <= findings(found).keys()


def test_a_stored_format_2_dataset_has_its_attributes_meta_and_checksums(tmp_path):
    unpacked("dataset-2.tar.xz", tmp_path)
    corpus = load_corpus("notes", None, None, tmp_path / "hub")
    notes = sorted((note for part in corpus.notes.values() for note in part), key=lambda n: n.id)
    assert notes == list(read_documents(tmp_path / "notes.jsonl"))
    assert (notes[0].meta["person_id"], notes[0].entities[0].attributes) == (
        1,
        {"status": "active"},
    )
    assert [attribute.name for attribute in corpus.schema.attributes] == ["assertion", "status"]
    (tmp_path / "hub/datasets/notes/medrel_dataset.json").write_text("{}")
    with pytest.raises(MedrelError, match="not the file that was pushed"):
        load_corpus("notes", None, None, tmp_path / "hub")


def test_a_stored_jsonl_2_file_opens_and_the_schemas_with_a_name_have_not_changed(tmp_path):
    stored = (FIXTURES / "jsonl-2.jsonl").read_text().splitlines()
    for line, (name, schema) in zip(stored, BUILT_IN.items(), strict=True):
        (tmp_path / "n.jsonl").write_text(line)
        assert list(read_documents(tmp_path)) == [replace(STUDIO_NOTE, id=name)]
        assert read_origin(tmp_path) == Origin(schema, {"weight": pa.float64()}, "person_id")
