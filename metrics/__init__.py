"""medrel's scores as `evaluate` modules."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from evaluate import EvaluationModule


def load_metric(name: Literal["relation_f1", "entity_f1"]) -> "EvaluationModule":
    """Load a module from this package, with no network use and no inputs written to disk."""
    import evaluate  # takes seconds, because it loads torch

    # `evaluate` would look a missing path up on the Hub.
    script = Path(__file__).parent.joinpath(name, f"{name}.py").resolve(strict=True)
    return evaluate.load(str(script), keep_in_memory=True)
