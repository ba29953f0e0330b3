"""The scripts under their real launchers, in processes of their own."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import run_relation
from medrel.formats import read_documents

ROOT = Path(__file__).resolve().parents[2]
LAUNCH = [sys.executable, "-m", "accelerate.commands.launch"]


def launch(command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo", **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_two_processes_train_and_then_predict_as_one_does(tiny_encoder, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "both.py").write_text(
        "import sys, run_relation\n"
        "for architecture in ('pair', 'shared', 'joint'):\n"
        "    run_relation.main([*sys.argv[1:], '--architecture', architecture])\n"
    )
    flags = f"--dataset n2c2 --model_name_or_path {tiny_encoder} --learning_rate 3e-3"
    two = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    launch(
        [*LAUNCH, *f"{two} both.py {flags} --num_train_epochs 2 --gradient_checkpointing".split()],
        tmp_path,
    )
    assert sorted(path.name for path in tmp_path.glob("runs/?")) == ["1", "2", "3"]
    for number, batch in (("1", 16), ("2", 2), ("3", 1)):
        model, alone = tmp_path / "runs" / number, tmp_path / f"alone{number}"
        examples = json.loads((model / "all_results.json").read_text())["train_examples"]
        steps = json.loads((model / "trainer_state.json").read_text())["global_step"]
        assert steps == 2 * -(-examples // (2 * batch))
        run_relation.main(
            f"--dataset n2c2 --model_name_or_path {model} --do_predict --output_dir {alone}".split()
        )
        by_two, by_one = (
            list(read_documents(f)) for f in (f"{model}-predictions", alone / "predictions")
        )
        assert by_two == by_one
        assert sum(len(document.relations) for document in by_one) > 50 or number == "3"


@pytest.mark.skipif(
    min(psutil.cpu_count(logical=False), len(os.sched_getaffinity(0))) < 2, reason="needs two cores"
)
@pytest.mark.parametrize("asked", [{}, {"OMP_NUM_THREADS": "1"}])
def test_accelerate_launch_uses_all_cores_unless_told_otherwise(tmp_path, asked):
    # A Windows venv's python.exe runs the real one as its child. A fork stands in for that.
    (tmp_path / "threads.py").write_text(
        "import os, torch\nfrom medrel.training.cpu import use_all_cores\n"
        "if os.fork():\n    os.wait()\n"
        "use_all_cores()\nprint(torch.get_num_threads())\n"
    )
    threads = launch([*LAUNCH, "threads.py"], tmp_path, **asked).split()
    assert [count == "1" for count in threads] == [bool(asked)] * 2
