"""ONNX Runtime sessions that each use one core and send nothing anywhere."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any


def import_onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
    import onnxruntime

    module: ModuleType = onnxruntime
    return module


def open_session(graph: Path) -> Any:
    """Open a graph, to run on one core.

    Cores that each take some sequences wait less than cores that share every operation.
    """
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every length.
    options.log_severity_level = 3
    # That fused kernel is slower on a CPU than the two that it replaces.
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def usable_cores() -> int:
    """The cores that this process may use, or fewer if `OMP_NUM_THREADS` says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(limit))) if limit.isdecimal() else cores or 1
