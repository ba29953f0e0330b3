import json
import os
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from notes import links, mentions, note, untrained
from tokenizers import ByteLevelBPETokenizer, processors

import run_relation
from data_builders.sample import load_sample
from medrel.cli import main
from medrel.models.encoder import Sequences
from medrel.models.joint.model import JointModel
from medrel.models.loading import load_model
from medrel.models.pretrained import Pretrained
from medrel.models.shared.model import SharedModel
from medrel.models.tagger import Tagger
from medrel.scoring import score_documents

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


def test_grouped_sequences_get_the_vectors_that_each_gets_alone(tiny_encoder):
    model = untrained(Tagger, tiny_encoder)
    generator = np.random.default_rng(0)
    parts = [
        Sequences(generator.integers(5, 99, n), np.zeros((n, 3), dtype=bool), np.array([n]))
        for n in (3, 200, 1, 17, 16, 120, 3)
    ]
    stock = transformers.AutoModel.from_pretrained(tiny_encoder)
    first, last = model.config.special_ids
    with torch.no_grad():
        alone = [stock(torch.tensor([[first, *part.ids, last]]))[0][0] for part in parts]
        batch = Sequences.join(parts).tensors()
        tokens, sequences = model.encoder(**batch), model.encoder.sequence_vectors(**batch)
    torch.testing.assert_close(tokens, torch.cat([vectors[1:-1] for vectors in alone]))
    torch.testing.assert_close(sequences, torch.stack([vectors[0] for vectors in alone]))


@pytest.fixture(scope="module", params=["cased-bert", "roberta", "modernbert", "deberta-v3"])
def other_encoder(request, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "cased-bert":
        known = transformers.AutoTokenizer.from_pretrained(tiny_encoder).get_vocab()
        capitals = {chr(65 + n): len(known) + n for n in range(26)}
        tokenizer = transformers.BertTokenizer(vocab=known | capitals, do_lower_case=False)
        config_class, settings = transformers.BertConfig, {}
    elif request.param == "deberta-v3":
        lines = "\n".join(document.text for document in load_sample("made")["train"]).splitlines()
        with (folder / "spm.model").open("wb") as file:
            names = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=file,
                vocab_size=400,
                user_defined_symbols=["[MASK]", "[", "]"],
                minloglevel=2,
                **{f"{name}_id": number for number, name in enumerate(names)},
                **{f"{name}_piece": piece for name, piece in names.items()},
            )
        config = transformers.DebertaV2Config(
            vocab_size=400, num_hidden_layers=1, relative_attention=True, **SIZES
        )
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return folder
    else:
        tokens = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        texts = [document.text for document in load_sample("made")["train"]]
        tokens.train_from_iterator(texts, 1500, special_tokens=special, show_progress=False)
        stored = json.loads(tokens.to_str())["model"]
        merges = [tuple(merge) for merge in stored["merges"]]
        tokenizer = transformers.RobertaTokenizer(vocab=stored["vocab"], merges=merges)
        config_class, settings = transformers.RobertaConfig, {"max_position_embeddings": 66}
        if request.param == "modernbert":
            ids = {"pad": 1, "bos": 0, "cls": 0, "eos": 2, "sep": 2}
            settings = {f"{name}_token_id": number for name, number in ids.items()}
            config_class = transformers.ModernBertConfig
    config = config_class(vocab_size=len(tokenizer), num_hidden_layers=2, **SIZES, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_other_encoders_train_and_reload_unchanged(other_encoder, tmp_path):
    flags = f"--dataset n2c2 --model_name_or_path {other_encoder} --output_dir {tmp_path}"
    run_relation.main(f"{flags} --max_steps 2 --max_seq_length 20 --eval_strategy no".split())
    test = load_sample("n2c2")["test"]
    reloaded = score_documents(test, load_model(tmp_path).annotate(test))["relations"].overall
    results = json.loads((tmp_path / "all_results.json").read_text())
    assert reloaded.f1 == pytest.approx(results["predict_f1"])


def test_other_encoders_serve_the_shared_model_and_its_export(other_encoder, tmp_path):
    model = untrained(SharedModel, other_encoder, reach=500, threshold=0.0)
    document = note("{Warfarin|Drug} given. " + "No change. " * 40 + "Then {rash|ADE}.")
    expected = links(model.annotate([document])[0])
    assert list(expected) == [("ADE-Drug", "T2", "T1")]
    model.save_pretrained(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--out", str(tmp_path / "onnx")]) == 0
    for name in ("model", "onnx"):
        found = links(load_model(tmp_path / name).annotate([document])[0])
        assert found == pytest.approx(expected, abs=1e-4)


def test_other_tokenizers_keep_exact_boundaries(other_encoder):
    document = note("💊 Took  {café|Drug} {40|Strength}{mg|Form}\n{twice\ndaily|Frequency}.")
    assert mentions(untrained(Tagger, other_encoder).best_possible([document])[0]) == mentions(
        document
    )


def test_other_encoders_serve_the_joint_model_in_onnx_runtime(other_encoder):
    model = untrained(JointModel, other_encoder, reach=40, threshold=0.0)
    model.finish_training([])
    document = note("{Warfarin|Drug} given. No change. Then {rash|ADE}.")
    found = links(model.deployed().only(*model.sets).annotate([document])[0])
    assert model.config.precision == "float32"
    assert found and found == pytest.approx(links(model.annotate([document])[0]), abs=1e-4)


def test_a_tokens_leading_space_does_not_hide_its_features(other_encoder):
    model = untrained(Tagger, other_encoder)
    model.tokenizer.backend_tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    (window,) = model.examples([note("the Patient has Pain")])
    capitals, joined = window.features[:, 1], window.features[:, 2]
    assert capitals.sum() == 2 and not (capitals & joined).any()


@pytest.mark.parametrize("cased", [True, False])
def test_a_bare_vocabulary_is_lower_cased_only_if_it_has_no_capitals(tiny_encoder, tmp_path, cased):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(tiny_encoder / name, tmp_path)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "all", *["ALL"] * cased]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    untrained(Tagger, tmp_path).save_pretrained(tmp_path / "model")
    assert load_model(tmp_path / "model").tokenizer.tokenize("ALL") == ["ALL" if cased else "all"]


def test_loading_an_encoder_switches_off_the_online_conversion(tiny_encoder, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load, switched = transformers.AutoModel.from_pretrained, []

    def watched(*arguments, **options):
        switched.append(os.environ.get("DISABLE_SAFETENSORS_CONVERSION"))
        return load(*arguments, **options)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", watched)
    Pretrained.load(str(tiny_encoder))
    assert switched == ["1"]


def test_a_graph_that_fits_only_its_traced_length_is_never_saved(tiny_encoder, tmp_path, capsys):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    config = transformers.LongformerConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, attention_window=32, pad_token_id=0, **SIZES
    )
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    untrained(Tagger, tmp_path).save_pretrained(tmp_path / "model")
    with pytest.raises(SystemExit):
        main(["export", str(tmp_path / "model"), "--out", str(tmp_path / "onnx")])
    assert "cannot run this longformer" in capsys.readouterr().err
    assert not (tmp_path / "onnx").exists()

    joint = untrained(JointModel, tmp_path, reach=40, threshold=0.0)
    joint.finish_training([])
    joint.save_pretrained(tmp_path / "joint")
    assert not list((tmp_path / "joint").glob("*.onnx"))
    document = note("{Warfarin|Drug} caused {rash|ADE}. " + "No change. " * 40)
    assert links(load_model(tmp_path / "joint").annotate([document])[0])
