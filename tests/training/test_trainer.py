"""Trainer's flags have their effect, on any device."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import TrainingArguments

from medrel.models.encoder import TextEncoder
from medrel.models.loading import load_model
from medrel.training import cpu


def stored(name, folder="out"):
    return json.loads(Path(folder, f"{name}.json").read_text())


@pytest.fixture
def steps(monkeypatch):
    """What the encoder was given in each training batch, and how it ran."""
    seen, embed = [], TextEncoder._embed

    def watched(encoder, ids, *others):
        if encoder.training:
            seen.append(
                SimpleNamespace(
                    tokens=len(ids),
                    bfloat16=torch.is_autocast_enabled("cpu"),
                    recomputes=encoder.transformer.is_activation_checkpointing,
                )
            )
        return embed(encoder, ids, *others)

    monkeypatch.setattr(TextEncoder, "_embed", watched)
    return seen


@pytest.mark.parametrize("architecture", ["pair", "shared", "joint"])
def test_bf16_and_gradient_checkpointing_change_the_steps_but_not_the_saved_types(
    run, steps, architecture
):
    flags = f"--architecture {architecture} --max_steps 2 --do_train --eval_strategy no"
    run(f"{flags} --output_dir out --bf16 --gradient_checkpointing")
    assert [(step.bfloat16, step.recomputes) for step in steps] == [(True, True)] * 2
    assert 0 < stored("all_results")["train_loss"] < 10
    assert load_model("out").dtype == torch.float32


def test_batches_follow_the_flags(run, steps):
    flags = "--do_train --per_device_train_batch_size 4"
    run(f"{flags} --output_dir out --gradient_accumulation_steps 3")
    examples, shuffled = stored("all_results")["train_examples"], [step.tokens for step in steps]
    assert len(steps) == -(-examples // 4)
    assert stored("trainer_state")["global_step"] == -(-len(steps) // 3)
    assert not any(step.bfloat16 or step.recomputes for step in steps)

    steps.clear()
    run(f"{flags} --train_sampling_strategy group_by_length")
    grouped = [step.tokens for step in steps]
    assert sum(grouped) == sum(shuffled)
    assert grouped[0] > max(shuffled) and min(grouped[:-1]) < min(shuffled[:-1])


def test_the_optimizer_and_the_intervals_follow_the_flags(run, caplog):
    flags = "--max_steps 6 --eval_steps 3 --logging_steps 2 --save_total_limit 1 --optim adafactor"
    run(f"--output_dir out {flags} --learning_rate 0.004 --warmup_steps 0 --neftune_noise_alpha 5")
    history = stored("trainer_state")["log_history"]
    assert [entry["step"] for entry in history if "eval_f1" in entry] == [3, 6]
    rates = {entry["step"]: entry["learning_rate"] for entry in history if "loss" in entry}
    assert rates == pytest.approx({step: 0.004 * (7 - step) / 6 for step in (2, 4, 6)})
    saved = torch.load(next(Path("out").glob("checkpoint-*/optimizer.pt")))
    assert any("exp_avg_sq_row" in state for state in saved["state"].values())
    assert "--neftune_noise_alpha has no effect" in caplog.text


@pytest.mark.parametrize("bar", ["true", "false"])
def test_each_epoch_prints_one_short_line(run, capsys, bar):
    run(f"--architecture shared --num_train_epochs 2 --disable_tqdm {bar}")
    shown = "".join(capsys.readouterr())
    lines = re.findall(r"Epoch .*", shown)
    assert len(lines) == 2 and "{" not in shown
    assert re.fullmatch(r"Epoch 2/2, step (\d+)/\1: loss [\d.]+, validation F1 [\d.]+", lines[1])


def test_a_run_that_takes_no_step_saves_no_model(run, refusal):
    flags = "--output_dir out --dataloader_drop_last --per_device_train_batch_size 5000"
    assert "took no step" in refusal(run, f"{flags} --max_steps 5")
    assert not Path("out/config.json").exists()


def test_two_gpus_without_a_launcher_do_not_split_a_batch(run, steps, monkeypatch, caplog):
    monkeypatch.setattr(TrainingArguments, "n_gpu", property(lambda self: 2))
    monkeypatch.setattr(torch.nn.DataParallel, "__init__", lambda *_: pytest.fail("split"))
    run("--output_dir out --do_train --per_device_train_batch_size 8")
    assert len(steps) == -(-stored("all_results")["train_examples"] // 8)
    assert "accelerate launch --multi_gpu" in caplog.text


def test_a_cpu_run_keeps_the_encoders_attention_dropout_for_later_runs(run):
    run("--output_dir out --max_steps 1 --do_train")
    assert stored("config")["transformer"]["attention_probs_dropout_prob"] == 0.1
    model = load_model("out", device="cpu")
    dropout = model.encoder.transformer.encoder.layer[0].attention.self.dropout
    model.train()
    assert dropout.p == 0
    model.to("meta").train()
    assert dropout.p == 0.1


@pytest.mark.parametrize("bfloat16_seconds", [1, 3])
def test_a_cpu_trains_in_bfloat16_only_if_that_measures_faster(
    run, steps, monkeypatch, bfloat16_seconds
):
    monkeypatch.setattr("medrel.training.stages._STEPS_WORTH_TIMING", 2)
    flags = "--max_steps 2 --do_train --eval_strategy no --save_steps 1"
    monkeypatch.setattr(cpu, "has_bfloat16", lambda: False)
    run(f"{flags} --output_dir plain")
    assert len(steps) == 2

    def clock():
        return sum(bfloat16_seconds if step.bfloat16 else 2 for step in steps)

    monkeypatch.setattr(cpu, "has_bfloat16", lambda: True)
    monkeypatch.setattr(cpu, "perf_counter", clock)
    run(f"{flags} --output_dir out")
    is_faster = bfloat16_seconds == 1
    assert [step.bfloat16 for step in steps[-2:]] == [is_faster] * 2
    assert stored("config")["provenance"]["settings"]["bf16"] == is_faster
    weights = [Path(name, "model.safetensors").read_bytes() for name in ("plain", "out")]
    assert (weights[0] == weights[1]) != is_faster

    steps.clear()
    run(f"{flags} --output_dir resumed --resume_from_checkpoint out/checkpoint-1")
    assert [step.bfloat16 for step in steps] == [is_faster]
