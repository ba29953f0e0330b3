import json

import pytest
import torch
import transformers
from hypothesis import given, settings
from notes import crowded_notes, links, note, untrained

from benchmarks import stock_pair
from medrel import MedrelError
from medrel.formats import read_documents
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
def test_what_is_encoded_has_the_length_that_is_counted(model, document):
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


def test_it_starts_with_the_pretrained_pooler_and_tags_unlike_each_other(model, tiny_encoder):
    stock = transformers.AutoModel.from_pretrained(tiny_encoder)
    assert model.head[0].weight.equal(stock.pooler.dense.weight)
    brackets = model.embeddings.weight[model.brackets * (model.feature_count // 2)]
    tags = torch.nn.functional.normalize(brackets + model.encoder.marks.weight.T)
    cosines = (tags @ tags.T).fill_diagonal_(0)
    assert cosines.abs().mean() < 0.15 and cosines.max() < 0.6
    rates = [model.learning_rate_of(name, 2e-5) for name in ("encoder.marks.weight", "head.0.bias")]
    assert rates == pytest.approx([2e-4, 2e-5])


def test_the_stock_yardstick_learns_and_counts_every_gold_relation(tiny_encoder, corpus, capsys):
    stock_pair.main(
        f"--dataset brat --data_dir {corpus} --model_name_or_path {tiny_encoder} "
        "--num_train_epochs 8 --learning_rate 5e-3 --max_seq_length 20".split()
    )
    counts = json.loads(capsys.readouterr().out.splitlines()[-1])
    gold = sum(len(document.relations) for document in read_documents(corpus / "test"))
    assert counts["tp"] + counts["fn"] == gold > counts["tp"] > 0
