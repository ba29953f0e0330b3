"""What a release stored opens in every later one.

Each archive was written by the release that introduced its format, and is never rebuilt.
`format-1` holds a hub with a dataset and a tiny model of each kind, the dataset's notes, and what
each model found in the first of them. The notes are from the sample, and the weights are rounded
to compress well. `export-1` and `dataset-2` hold only what their names say.
"""

import tarfile
from pathlib import Path

import pytest
from datasets import load_dataset

from data_builders import load_corpus
from medrel import MedrelError, hub
from medrel.formats import read_documents
from medrel.models.loading import load_model

ARCHIVES = sorted(Path(__file__).parent.glob("fixtures/format-*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


def findings(note):
    mentions = {(e.type, e.spans): e.score for e in note.entities}
    return mentions | {(r.type, r.head, r.tail): r.score for r in note.relations}


@pytest.mark.parametrize("kind", ["pair", "shared", "svm", "transformer", "bilstm-crf"])
def test_a_stored_model_finds_what_it_found(stored, kind):
    note, expected = (next(read_documents(stored / f"{name}.jsonl")) for name in ("notes", kind))
    (found,) = load_model(f"{kind}@1", device="cpu", hub_dir=stored / "hub").annotate([note])
    assert any(findings(expected).values())
    assert findings(found) == pytest.approx(findings(expected), abs=1e-3)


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
    with tarfile.open(ARCHIVES[0].with_name("export-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    note, expected = (
        next(read_documents(tmp_path / f"{n}.jsonl")) for n in ("notes", "transformer")
    )
    (found,) = load_model(tmp_path / "transformer").annotate([note])
    confident = {mention for mention, score in findings(expected).items() if score > 0.6}
    assert confident and confident <= findings(found).keys()


def test_a_stored_format_2_dataset_has_its_attributes_meta_and_checksums(tmp_path):
    with tarfile.open(ARCHIVES[0].with_name("dataset-2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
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
