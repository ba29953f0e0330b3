import json
import shutil

import pytest
from notes import links, mentions, note
from safetensors.torch import load_file, save_file

from data_builders.sample import load_sample
from medrel import Extractor, MedrelError
from medrel.models.loading import load_model


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained("shared"), tmp_path / "model")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_a_missing_or_damaged_file_is_an_error(copy, name, damage):
    damage(copy / name)
    with pytest.raises(MedrelError, match=str(copy)):
        load_model(copy)


def test_missing_weights_never_become_random_ones(copy):
    weights = load_file(copy / "model.safetensors")
    del weights["head.output.weight"]
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(MedrelError, match=r"lacks weights, such as head\.output\.weight"):
        load_model(copy)


def test_a_newer_format_is_refused(copy):
    config = json.loads((copy / "config.json").read_text())
    assert config["format_version"] == 1
    (copy / "config.json").write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(MedrelError, match="Upgrade medrel"):
        load_model(copy)


def test_the_wrong_kind_of_folder_is_named(trained, tiny_encoder):
    with pytest.raises(MedrelError, match=r"base encoder.*run_ner\.py"):
        load_model(tiny_encoder, "entities")
    with pytest.raises(MedrelError, match="for relations, not for entities"):
        load_model(trained("svm"), "entities")
    with pytest.raises(MedrelError, match="neither a folder nor a model in the local hub"):
        load_model("someone/model")


@pytest.mark.parametrize("entity_model", ["transformer", "bilstm-crf"])
@pytest.mark.parametrize("relation_model", ["pair", "shared", "svm"])
def test_any_entity_model_combines_with_any_relation_model(trained, entity_model, relation_model):
    extractor = Extractor.from_pretrained(trained(entity_model), trained(relation_model))
    found = extractor("Continue lisinopril 10 mg daily.")
    assert ("Drug", "lisinopril") in mentions(found)
    assert "Frequency-Drug" in {kind for kind, *_ in links(found)}


@pytest.mark.parametrize("architecture", ["pair", "shared", "svm"])
def test_a_relation_model_ignores_the_relations_and_unknown_types_it_is_given(
    trained, architecture
):
    model, document = load_model(trained(architecture)), load_sample("n2c2")["test"][0]
    bare = type(document)(document.id, document.text, document.entities)
    assert model.annotate([document]) == model.annotate([bare])
    assert not model.annotate([note("{x|Gene} {y|Drug}", ("Binds", 1, 2))])[0].relations
    assert model.annotate([]) == []


@pytest.mark.parametrize("architecture", ["transformer", "bilstm-crf", "pair", "shared", "svm"])
def test_every_model_reads_a_notes_clean_view(trained, architecture):
    markup = (
        "Start {lisinopril|Drug} {10 mg|Strength} {daily|Frequency}.@{Aspirin|Drug} {PO|Route}."
    )
    plain, odd = (note(markup.replace("@", line_end)) for line_end in ("\n", "_x000D_\n"))
    model = load_model(trained(architecture))
    for work in (model.annotate, model.best_possible):
        expected, found = work([plain, odd])
        assert found.text == odd.text and mentions(found) == mentions(expected) != set()
        assert links(found) == pytest.approx(links(expected), abs=1e-4)
