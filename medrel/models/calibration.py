"""Platt scaling, so that a relation's score can be read as a probability."""

import numpy as np
from numpy.typing import NDArray

from medrel.text.tokens import Flags

_UNCHANGED = np.array([1.0, 0.0])
_PRIOR_STRENGTH = np.array([10.0, 4.0])


def fit_calibration(logits: NDArray[np.float32], gold: Flags) -> list[float]:
    """A slope and an intercept for the logits. With little evidence they stay near 1 and 0."""
    from scipy.optimize import minimize  # Slow to import, and prediction does not need it.

    def loss(line: NDArray[np.float64]) -> float:
        scaled = line[0] * logits.astype(np.float64) + line[1]
        prior = _PRIOR_STRENGTH @ (line - _UNCHANGED) ** 2 / 2
        return float(np.logaddexp(0, np.where(gold, -scaled, scaled)).sum() + prior)

    fitted = minimize(loss, _UNCHANGED, bounds=[(0.1, None), (None, None)])
    return [round(float(value), 4) for value in fitted.x]
