import pytest
import torch
from hypothesis import given, settings
from notes import crowded_notes, links, note, untrained

from medrel import MedrelError
from medrel.models.baselines.pair import PairModel
from medrel.schema import N2C2


@pytest.fixture(scope="module")
def model(tiny_encoder):
    return untrained(PairModel, tiny_encoder, reach=40)


def encoded(model, document):
    return model.collate(model.examples(model.pairs_in([document])))


def test_it_reads_from_the_first_entity_to_the_second_with_tags(model):
    batch = encoded(model, note("He took {warfarin|Drug} and had a {rash|ADE} today."))
    tokens = model.tokenizer.convert_ids_to_tokens(batch["ids"])
    assert tokens == ["[", "warfarin", "]", "and", "had", "a", "[", "rash", "]"]
    places, features = batch["features"].nonzero().T.tolist()
    assert places == [0, 2, 6, 8]
    assert len(set(features)) == 4


def test_brackets_in_a_note_are_not_tags(model):
    batch = encoded(model, note("{warfarin|Drug} [ [SEP] ] {rash|ADE}"))
    assert batch["features"].sum() == 4
    assert model.tokenizer.sep_token_id not in batch["ids"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(document=crowded_notes())
def test_what_is_encoded_has_the_length_that_reach_counts(model, document):
    for pair in model.examples(model.pairs_in([document]))[:20]:
        batch = model.collate([pair])
        assert len(batch["ids"]) + 2 == pair.length <= 40
        assert batch["features"].sum(1).tolist().count(1) == 4


def test_it_never_predicts_a_type_that_the_schema_forbids(tiny_encoder):
    model = untrained(PairModel, tiny_encoder, reach=40)
    with torch.no_grad():
        model.head[-1].bias[0] = -50
        model.head[-1].bias[1 + N2C2.relation_names.index("Route-Drug")] = 50
    (found,) = model.annotate([note("{warfarin|Drug} caused {rash|ADE}")])
    assert links(found) == {("ADE-Drug", "T2", "T1"): 1.0}


def test_a_length_beyond_the_encoder_is_refused(tiny_encoder):
    with pytest.raises(MedrelError, match="at most 512"):
        untrained(PairModel, tiny_encoder, reach=513)
