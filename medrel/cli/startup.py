"""What a command settles before it starts work: interpreter settings and optional libraries."""

import atexit
import gc
from importlib.util import find_spec

from medrel.errors import MedrelError

TRAINING_LIBRARIES = (
    *("accelerate", "datasets", "evaluate", "joblib", "matplotlib", "onnx", "psutil"),
    *("scipy", "sklearn", "torch", "transformers"),
)
"""The modules that the `train` extra installs."""


def collect_garbage_rarely() -> None:
    """Make garbage collection rare.

    Imports and notes make millions of lasting objects, which each collection walks again.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def check_training_extra(command: str) -> None:
    """Say what to install now, since some of these are first imported after hours of training."""
    if missing := [name for name in TRAINING_LIBRARIES if find_spec(name) is None]:
        from medrel.inference.loading import INSTALL_TRAINING

        raise MedrelError(f"{command} needs {', '.join(missing)}. {INSTALL_TRAINING}.")
