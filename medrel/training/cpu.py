"""Training fast on a CPU: on all its cores, and in bfloat16 where that measures faster."""

import os
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import psutil
import torch

from medrel.models.base import NoteModel

_THREAD_FLAGS = ("--num_cpu_threads_per_process", "--num-cpu-threads-per-process")
_BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "bf16")
_TIMED_BATCHES = 5
_WORTHWHILE_SPEEDUP = 1.2


def use_all_cores() -> None:
    """Undo the one thread per process that `accelerate launch` and torchrun set by default."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_WORLD_SIZE" in os.environ
    if not launched or _user_chose_threads():
        return
    process = psutil.Process()
    usable = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    cores = min(usable or 1, psutil.cpu_count(logical=False) or usable or 1)
    torch.set_num_threads(max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


def _user_chose_threads() -> bool:
    """Whether the user set the threads. Only the launcher's own flags and environment tell."""
    try:
        process = psutil.Process()
        # A Windows venv's python.exe starts the real one, with the same arguments.
        own = process.cmdline()[1:]
        launcher = next(parent for parent in process.parents() if parent.cmdline()[1:] != own)
        flags = any(word.startswith(_THREAD_FLAGS) for word in launcher.cmdline())
        return flags or "OMP_NUM_THREADS" in launcher.environ()
    except (psutil.Error, StopIteration):
        return True


def has_bfloat16() -> bool:
    """Whether this CPU has bfloat16 instructions."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in _BFLOAT16_INSTRUCTIONS)


def bfloat16_is_faster(model: NoteModel, examples: Sequence[Any], batch_size: int) -> bool:
    """Time a few of the run's own batches both ways. No weight or random state changes.

    Each batch has a new shape, as in training, which costs bfloat16's kernels much of their gain.
    """
    seconds = {False: 0.0, True: 0.0}
    model.train()
    with torch.random.fork_rng(devices=[]):
        for number in range(1 + _TIMED_BATCHES):
            rows = torch.randint(len(examples), (batch_size,)).tolist()
            for enabled in seconds:
                with torch.random.fork_rng(devices=[]):  # Both get the same windows.
                    batch, started = model.collate([examples[row] for row in rows]), perf_counter()
                    with torch.autocast("cpu", torch.bfloat16, enabled):
                        loss = model(**batch)["loss"]
                    loss.backward()
                    seconds[enabled] += (perf_counter() - started) * (number > 0)  # One warms up.
    model.zero_grad()
    return seconds[False] > _WORTHWHILE_SPEEDUP * seconds[True]
