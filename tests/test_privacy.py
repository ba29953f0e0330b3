"""What leaves a run: pushed files and network connections."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import torch

import run_ner
import run_relation
from data_builders.__main__ import main as build
from data_builders.sample import load_sample
from medrel.models.loading import load_model

ROOT = Path(__file__).resolve().parents[1]

WHOLE_WORKFLOW = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        open("connections", "a").write(f"{event} {arguments}\\n")
        raise OSError("no network")

sys.addaudithook(refuse)
import medrel
assert "torch" not in sys.modules
import run_ner, run_relation
from data_builders.__main__ import main as build
from medrel.cli import main

encoder = sys.argv[1]
build(f"--dataset brat --data_dir corpus --tokenizer_name {encoder} --output_dir built "
      "--push_to_hub --hub_dataset_id team/notes".split())
common = f"--dataset team/notes --model_name_or_path {encoder} --max_steps 2 --push_to_hub"
run_relation.main(f"{common} --hub_model_id team/linker".split())
run_ner.main(f"{common} --hub_model_id team/tagger".split())
models = "--relation_model team/linker --entity_model team/tagger"
main(f"extract corpus/test {models} --out o.jsonl".split())
main("score corpus/test o.jsonl".split())
run_relation.main(f"{common} --hub_model_id team/joint --architecture joint".split())
run_relation.main("--dataset team/notes --model_name_or_path team/joint --max_steps 2 "
                  "--replay self".split())
main("export team/tagger --out exported".split())
main("extract corpus/test --entity_model exported --relation_model team/linker --out o.csv".split())
"""


def python(code, cwd, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"PYTHONPATH": str(ROOT), **variables}
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


def test_the_workflow_opens_no_connection_and_leaves_no_notes_about(corpus, tiny_encoder, tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    scratch.mkdir()
    variables = {"HF_TOKEN": "hf_unused", "HF_HOME": str(home), "TMPDIR": str(scratch)}
    shown = python(WHOLE_WORKFLOW, tmp_path, tiny_encoder, MEDREL_HUB="hub", **variables)
    assert not (tmp_path / "connections").exists()
    assert (tmp_path / "o.csv").exists()
    models = [*tmp_path.glob("runs/?"), tmp_path / "hub/revisions/models", tmp_path / "exported"]
    assert len(models) == 6
    files = [path for folder in (home, scratch, *models) for path in folder.rglob("*")]
    for part in ("train", "test"):
        phrase = load_sample("n2c2")[part][0].text[40:70]
        assert phrase not in shown
        assert not any(path.is_file() and phrase.encode() in path.read_bytes() for path in files)


def test_a_pushed_model_holds_only_the_model_and_its_card(corpus, tiny_encoder, tmp_path):
    hub = tmp_path / "hub"
    flags = (
        f"--dataset brat --data_dir {corpus} --model_name_or_path {tiny_encoder} --max_steps 2 "
        f"--push_to_hub --hub_dir {hub} --hub_token hf_secret --seed 5"
    )
    run_relation.main(f"{flags} --output_dir {tmp_path}/r --hub_model_id linker".split())
    run_ner.main(f"{flags} --output_dir {tmp_path}/e --hub_model_id tagger".split())
    for name in ("linker", "tagger"):
        files = [path for path in (hub / "models" / name).iterdir() if path.name[0] != "."]
        assert {path.name for path in files} == {
            *("README.md", "config.json", "model.safetensors"),
            *("tokenizer.json", "tokenizer_config.json"),
        }
        assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in files)
    assert not any(b"hf_secret" in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    card = (hub / "models/linker/README.md").read_text()
    for fact in (
        "| sampler | edge |",
        "| seed | 5 |",
        "ADE → Drug",
        "torch 2",
        "Overall",
        "Limits",
    ):
        assert fact in card
    test = load_sample("n2c2")["test"][0]
    for name, folder in (("linker", "r"), ("tagger", "e")):
        pushed, saved = load_model(name, hub_dir=hub), load_model(tmp_path / folder)
        assert all(map(torch.equal, pushed.parameters(), saved.parameters()))
        assert pushed.annotate([test]) == saved.annotate([test])
    assert load_model("linker", hub_dir=hub).annotate([replace(test, relations=())])[0].relations

    stock = (
        "import sys, medrel.models\nfrom transformers import AutoModel\n"
        "print(type(AutoModel.from_pretrained(sys.argv[1])).__name__)"
    )
    assert "PairModel" in python(stock, tmp_path, hub / "models/linker")


def test_a_pushed_dataset_trains_the_same_model_as_its_files(corpus, tiny_encoder, tmp_path):
    build(
        f"--dataset brat --data_dir {corpus} --tokenizer_name {tiny_encoder} --push_to_hub "
        f"--output_dir {tmp_path}/built --hub_dataset_id notes --hub_dir {tmp_path}/hub".split()
    )
    flags = f"--model_name_or_path {tiny_encoder} --num_train_epochs 1 --hub_dir {tmp_path}/hub"
    run_relation.main(
        f"{flags} --dataset brat --data_dir {corpus} --output_dir {tmp_path}/a".split()
    )
    corpus.rename(tmp_path / "gone")
    run_relation.main(f"{flags} --dataset notes --output_dir {tmp_path}/b".split())
    a, b = ((tmp_path / name / "model.safetensors").read_bytes() for name in "ab")
    assert a == b
    a, b = (json.loads((tmp_path / name / "all_results.json").read_text()) for name in "ab")
    assert a["predict_f1"] == b["predict_f1"]
