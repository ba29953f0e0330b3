"""The starter's training notes keep their labels when they are varied."""

from random import Random

import pytest

from data_builders.invented import invented_notes
from medrel.text.sections import headings
from starter_recipe.long_lists import long_list
from starter_recipe.variation import Variation

NAMES = ["zorvexin", "metformin", "lisinopril", "warfarin", "gabapentin", "sertraline", "apixaban"]


@pytest.mark.parametrize("seed", range(3))
def test_only_drugs_and_problems_change_their_words(tmp_path, seed):
    for name in ("rxnorm_concepts.tsv", "drugcentral_ingredients.tsv"):
        (tmp_path / name).write_text("\n".join(["name", *NAMES]))
    notes = Random(seed).sample(invented_notes("train"), 300)
    vary, changed = Variation(notes, tmp_path, seed), set()
    for note in notes:
        copy = vary(note)
        assert copy.relations == note.relations
        for old, new in zip(note.entities, copy.entities, strict=True):
            words = copy.text_of(new)
            assert words == words.strip()
            if words.lower().split() != note.text_of(old).lower().split():
                changed.add(old.type)
    assert changed == {"Drug", "Reason", "ADE"}


@pytest.mark.parametrize("seed", range(20))
def test_a_long_list_has_one_status_under_each_heading(seed):
    note = long_list("list", [NAMES], Random(seed))
    starts, statuses = [start for start, _ in headings(note.text)], {}
    for drug in (entity for entity in note.entities if entity.type == "Drug"):
        assert note.text_of(drug).lower() in NAMES
        heading, status = max(s for s in starts if s < drug.start), drug.attributes["status"]
        assert statuses.setdefault(heading, status) == status
