import itertools
from dataclasses import replace

import pyarrow as pa
import pytest
from rule_models import LastDrugLinker, WordTagger

from medrel import Document, Entity, Extractor, MedrelError, NoteError
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.formats import write_documents
from medrel.schema import N2C2


@pytest.fixture
def extractor():
    return Extractor(WordTagger(), LastDrugLinker())


def tagger_of(*types):
    tagger = WordTagger()
    tagger.schema = replace(N2C2, entity_types=types)
    return tagger


def test_one_note(extractor):
    document = extractor("aspirin caused a rash")
    assert [relation.type for relation in document.relations] == ["ADE-Drug"]
    assert extractor(Document("n7", "")) == Document("n7", "")


def test_pipe_is_lazy_and_fills_batches_across_notes(extractor):
    documents = extractor.pipe(itertools.repeat("aspirin " * 125))
    assert [next(documents).id for _ in range(201)] == [str(n) for n in range(1, 202)]
    assert extractor.entity_model.calls == [200, 200]


def test_a_bad_note_raises_in_its_turn_or_goes_to_the_handler(extractor):
    notes = ["aspirin", "TOO DENSE", "x" * (MAX_NOTE_CHARACTERS + 1), None, "\ud800", "rash"]
    documents = extractor.pipe(notes)
    assert next(documents).id == "1"
    with pytest.raises(NoteError, match="note 2 has too many"):
        next(documents)
    bad = []
    assert [document.id for document in extractor.pipe(notes, on_error=bad.append)] == ["1", "6"]
    assert [note.id for note in bad] == ["2", "3", "4", "5"]


def test_a_path_with_column_options(extractor, tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("key,prose,drug\n007,aspirin 81 mg,ordered\n")
    options = {"text_column": "prose", "id_column": "key"}
    assert [document.id for document in extractor.pipe(str(path), **options)] == ["007"]
    table = extractor.table(path, keep_columns=["drug"], **options)
    assert table.select(range(4)).to_pylist() == [
        {"note_id": "007", "source_drug": "ordered", "drug": "aspirin", "strength": ["81 mg"]}
    ]


@pytest.mark.parametrize("notes", ["Jane Roe takes aspirin" * 50, pa.table({"text": ["Roe"]})])
def test_pipe_refuses_what_it_would_misread(extractor, notes):
    with pytest.raises(MedrelError, match="path") as refusal:
        list(extractor.pipe(notes))
    assert "Roe" not in str(refusal.value)


def test_either_model_may_be_absent():
    tagged = Extractor(WordTagger())("aspirin caused a rash")
    assert len(tagged.entities) == 2 and not tagged.relations
    assert Extractor(WordTagger()).table([tagged.text])["ade"].to_pylist() == [[], ["rash"]]
    linker = Extractor(relation_model=LastDrugLinker())
    assert len(linker(tagged).relations) == 1
    with pytest.raises(MedrelError, match="no entities to link"):
        linker("aspirin caused a rash")
    with pytest.raises(MedrelError, match="give an entity model"):
        Extractor()


def test_types_that_do_not_fit_are_named_at_load_time(caplog):
    with pytest.raises(MedrelError, match=r"nothing can be linked.*Drug, Disorder"):
        Extractor(tagger_of("Drug", "Disorder"), LastDrugLinker())
    Extractor(WordTagger(), LastDrugLinker())
    assert not caplog.text
    Extractor(tagger_of(*N2C2.entity_types[:-2]), LastDrugLinker())
    assert "never linked: Reason, ADE" in caplog.text


@pytest.mark.parametrize(
    ("entities", "message"),
    [((), "no entities to link"), ((Entity("T1", "Pill", ((0, 7),)),), "nothing can be linked")],
)
def test_a_source_with_nothing_to_link(tmp_path, entities, message):
    write_documents([Document("n1", "aspirin", entities)], tmp_path / "notes.jsonl", "jsonl")
    with pytest.raises(MedrelError, match=message):
        list(Extractor(relation_model=LastDrugLinker()).pipe(tmp_path / "notes.jsonl"))
