import itertools
from dataclasses import replace

import pyarrow as pa
import pytest
from rule_models import LastDrugLinker, WordTagger

from medrel import Document, Entity, Extractor, MedrelError, NoteError
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.formats import read_documents, write_documents
from medrel.inference.components import ATTRIBUTES, LINKS, MENTIONS
from medrel.schema import CLINICAL, N2C2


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
    assert extractor.components[0].calls == [200, 200]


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
    assert table.select(["note_id", "source_drug", "drug", "strength"]).to_pylist() == [
        {"note_id": "007", "source_drug": "ordered", "drug": "aspirin", "strength": ["81 mg"]}
    ]


def test_pipe_refuses_a_text_in_place_of_a_path(extractor):
    with pytest.raises(MedrelError, match="path") as refusal:
        list(extractor.pipe("Jane Roe takes aspirin" * 50))
    assert "Roe" not in str(refusal.value)


def test_a_table_in_memory_is_read_like_a_file(extractor, caplog):
    caplog.set_level("INFO", "medrel")
    notes = pa.table({"key": [7], "who": ["p1"], "seen": ["03/04/2026"], "text": ["aspirin"]})
    options = {"id_column": "key", "person_column": "who", "date_column": "seen", "per": "patient"}
    with pytest.raises(MedrelError, match="date_order"):
        extractor.table(notes, **options)
    assert extractor.components[0].calls == []
    assert all(name in caplog.text for name in notes.column_names)
    (row,) = extractor.table(notes, **options, date_order="dmy").to_pylist()
    assert (row["person_id"], row["drug"]) == ("p1", "aspirin")
    assert str(row["first_date"]) == "2026-04-03"
    with pytest.raises(TypeError, match="text_colum"):
        extractor.table(notes, text_colum="text")


def test_write_keeps_the_earlier_file_when_every_note_fails(extractor, tmp_path):
    out, bad = tmp_path / "found.jsonl", []
    assert extractor.write(["aspirin", "TOO DENSE"], out, on_error=bad.append) == len(bad) == 1
    with pytest.raises(MedrelError, match="every note failed"):
        extractor.write(["TOO DENSE"], out, on_error=bad.append)
    with pytest.raises(MedrelError, match="belongs to the input"):
        extractor.write(out, out)
    assert [note.text for note in read_documents(out)] == ["aspirin"]


class StopsDrugsWithEvents:
    schema, needs, sets = CLINICAL, frozenset({MENTIONS, LINKS}), frozenset({ATTRIBUTES})

    def annotate(self, documents):
        return [replace(note, entities=tuple(self.described(note))) for note in documents]

    def described(self, note):
        stopped = {link.tail for link in note.relations if link.type == "ADE-Drug"}
        for entity in note.entities:
            yield replace(entity, attributes={"status": "stopped"} if entity.id in stopped else {})


def test_a_component_of_ones_own_adds_its_labels():
    extractor = Extractor(WordTagger(), LastDrugLinker(), StopsDrugsWithEvents())
    assert extractor.schema == CLINICAL
    assert extractor.table(["aspirin, rash"])["status"].to_pylist() == ["stopped"]


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ((LastDrugLinker(), WordTagger()), "component 2 finds new mentions"),
        ((WordTagger(), LastDrugLinker(), WordTagger()), "component 3 finds new mentions"),
        ((WordTagger(), StopsDrugsWithEvents()), "component 2 needs links"),
        ((StopsDrugsWithEvents(), LastDrugLinker()), "component 1 needs links"),
        (("tagger",), "use Extractor.from_pretrained"),
    ],
)
def test_components_in_an_order_that_cannot_work_are_refused(components, message):
    with pytest.raises(MedrelError, match=message):
        Extractor(*components)


def test_a_type_that_the_relation_model_lacks_still_has_a_row(caplog):
    entities = (Entity("T1", "Drug", ((0, 7),)), Entity("T2", "Lab", ((9, 12),)))
    table = Extractor(LastDrugLinker()).table([Document("n1", "aspirin, INR", entities)])
    assert table["lab"].to_pylist() == [[], ["INR"]]
    assert caplog.text.count("does not know these types: Lab") == 1


def test_either_model_may_be_absent():
    tagged = Extractor(WordTagger())("aspirin caused a rash")
    assert len(tagged.entities) == 2 and not tagged.relations
    assert Extractor(WordTagger()).table([tagged.text])["ade"].to_pylist() == [[], ["rash"]]
    linker = Extractor(LastDrugLinker())
    assert len(linker(tagged).relations) == 1
    with pytest.raises(MedrelError, match="no entities to link"):
        linker("aspirin caused a rash")
    with pytest.raises(MedrelError, match="needs a component"):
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
        list(Extractor(LastDrugLinker()).pipe(tmp_path / "notes.jsonl"))
