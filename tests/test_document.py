"""A document built in Python gets the checks that one read from a file gets."""

import pytest

from medrel import Document, Entity, Extractor, NoteError, Relation
from medrel.formats import write_documents
from medrel.scoring import score_documents

TEXT = "Continue lisinopril 10 mg daily."
DRUG = Entity("T1", "Drug", ((9, 19),))


@pytest.mark.parametrize(
    ("entity", "message"),
    [
        (Entity("T2", "Strength", ((20, 99),)), "beyond the note"),
        (Entity("T2", "Strength", ((-5, -1),)), "beyond the note"),
        (Entity("T2", "Strength", (20, 25)), "as pairs"),
        (Entity("T2", "Strength", ()), "no span"),
        (Entity("T1", "Strength", ((20, 25),)), "two entities"),
    ],
)
def test_faulty_entities_are_refused_everywhere(trained, tmp_path, entity, message):
    note = Document("n", TEXT, (DRUG, entity))
    for use in (
        lambda: Extractor.from_pretrained(relation_model=trained("svm"))(note),
        lambda: write_documents([note], tmp_path / "out", "jsonl"),
        lambda: score_documents([note], [note]),
    ):
        with pytest.raises(NoteError, match=f"note n: .*{message}"):
            use()
    assert not list(tmp_path.iterdir())


def test_a_link_to_words_in_place_of_an_id_is_refused_without_quoting_them(tmp_path):
    note = Document("n", TEXT, (DRUG,), (Relation("Frequency-Drug", "daily", "T1"),))
    with pytest.raises(NoteError, match=r"relations\.0\.head") as refused:
        write_documents([note], tmp_path / "out", "brat")
    assert "daily" not in str(refused.value)


def test_the_extractor_takes_lists_and_a_numeric_id(trained):
    note = Document(7, TEXT, [DRUG, Entity("T2", "Strength", [[20, 25]])])
    (row,) = Extractor.from_pretrained(relation_model=trained("svm")).table([note]).to_pylist()
    assert (row["note_id"], row["strength"]) == ("7", ["10 mg"])
