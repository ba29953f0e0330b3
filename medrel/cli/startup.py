"""Interpreter settings for a process that runs one command."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Imports and notes make millions of lasting objects, which each collection walks again."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
