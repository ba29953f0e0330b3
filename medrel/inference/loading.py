"""Opening a trained model in the runtime that suits it."""

from importlib import import_module
from pathlib import Path
from typing import Any


def load_model(name_or_path: str | Path, task: str | None = None, **options: Any) -> Any:
    # The one place where prediction crosses into torch, and only once a folder needs it.
    return import_module("medrel.models.loading").load_model(name_or_path, task, **options)
