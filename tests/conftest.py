import os
import string
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

# Before any Hugging Face import: the suite must pass with no network.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")

TINY_RUNS = {
    "pair": ["--num_train_epochs", "1", "--learning_rate", "3e-3", "--eval_strategy", "no"],
    "shared": ["--num_train_epochs", "6", "--learning_rate", "2e-3", "--eval_strategy", "no"],
    "joint": ["--num_train_epochs", "20", "--learning_rate", "4e-3", "--eval_strategy", "no"],
    "svm": [],
    "transformer": ["--num_train_epochs", "12", "--learning_rate", "5e-3", "--eval_strategy", "no"],
    "bilstm-crf": ["--num_train_epochs", "4", "--optim", "adamw_torch", "--learning_rate", "0.01"],
}


@pytest.fixture(scope="session", autouse=True)
def private_hub(tmp_path_factory):
    """No test may touch the hub of the person who runs it."""
    os.environ["MEDREL_HUB"] = str(tmp_path_factory.mktemp("home") / "hub")


@pytest.fixture(scope="session")
def shared_dir():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public corpora are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A one-layer random BERT that knows the sample's words and can spell the rest."""
    import torch
    from tokenizers.pre_tokenizers import BertPreTokenizer
    from transformers import BertConfig, BertModel, BertTokenizer

    from data_builders.sample import load_sample

    text = " ".join(note.text for note in load_sample("n2c2")["train"]).lower()
    words = Counter(word for word, _ in BertPreTokenizer().pre_tokenize_str(text))
    characters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *string.punctuation]
    tokens += [f"##{character}" for character in characters] + sorted(words)
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    folder = tmp_path_factory.mktemp("tiny-bert")
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 64,
        "intermediate_size": 96,
        "hidden_dropout_prob": 0.0,
        "num_attention_heads": 2,
    }
    encoder = BertModel(BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes))
    # As in a pretrained encoder, a token's identity should outweigh its position.
    torch.nn.init.normal_(encoder.get_input_embeddings().weight)
    encoder.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained(tiny_encoder, tmp_path_factory):
    """`trained(architecture)` is a tiny model's folder, trained once on the n2c2 sample."""

    @cache
    def train(architecture):
        import run_ner
        import run_relation

        folder = tmp_path_factory.mktemp(architecture) / "model"
        script = run_relation if architecture in run_relation.DEFAULTS else run_ner
        flags = ["--dataset", "n2c2", "--architecture", architecture, "--output_dir", str(folder)]
        if architecture not in ("svm", "bilstm-crf"):
            flags += ["--model_name_or_path", str(tiny_encoder), "--save_strategy", "no"]
        script.main([*flags, *TINY_RUNS[architecture], "--disable_tqdm", "true"])
        return folder

    return train


@pytest.fixture
def corpus(tmp_path):
    """A brat corpus of six training and two test notes."""
    from data_builders.sample import load_sample
    from medrel.formats import write_documents

    sample = load_sample("n2c2")
    write_documents(sample["train"][:6], tmp_path / "corpus/train", "brat")
    write_documents(sample["test"][:2], tmp_path / "corpus/test", "brat")
    return tmp_path / "corpus"
