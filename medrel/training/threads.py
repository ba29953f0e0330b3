"""Using every core under a launcher."""

import os

import psutil
import torch

_THREAD_FLAGS = ("--num_cpu_threads_per_process", "--num-cpu-threads-per-process")


def use_all_cores() -> None:
    """`accelerate launch` and torchrun set one thread per process unless told otherwise."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ or "LOCAL_WORLD_SIZE" in os.environ
    if not launched or _user_chose_threads():
        return
    process = psutil.Process()
    usable = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    cores = min(usable or 1, psutil.cpu_count(logical=False) or usable or 1)
    torch.set_num_threads(max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


def _user_chose_threads() -> bool:
    """Only the launcher's own environment tells the user's setting from the launcher's."""
    try:
        launcher = psutil.Process(os.getppid())
        flags = any(word.startswith(_THREAD_FLAGS) for word in launcher.cmdline())
        return flags or "OMP_NUM_THREADS" in launcher.environ()
    except psutil.Error:
        return True
