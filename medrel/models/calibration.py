"""Platt scaling, so that a model's score can be read as a probability."""

import numpy as np
from numpy.typing import NDArray

from medrel.text.tokens import Flags

_WEIGHT_PRIOR, _INTERCEPT_PRIOR = 10.0, 4.0


def fit_calibration(logits: NDArray[np.float32], gold: Flags) -> list[float]:
    """A weight for each column of `logits`, which is [items] or [items, columns], and then an
    intercept. With little evidence the first column passes through unchanged."""
    from scipy.optimize import minimize  # Slow to import, and prediction does not need it.

    columns = np.column_stack([logits, np.ones(len(logits))])
    unchanged = np.eye(columns.shape[1])[0]
    strength = np.append(np.full(len(unchanged) - 1, _WEIGHT_PRIOR), _INTERCEPT_PRIOR)

    def loss(weights: NDArray[np.float64]) -> float:
        scaled = columns @ weights
        prior = strength @ (weights - unchanged) ** 2 / 2
        return float(np.logaddexp(0, np.where(gold, -scaled, scaled)).sum() + prior)

    bounds = [(0.1, None), *[(0.0, None)] * (len(unchanged) - 2), (None, None)]
    return [round(float(value), 4) for value in minimize(loss, unchanged, bounds=bounds).x]
