"""Precision, recall and F1 of entities, strict and word by word: overall and per type."""

import evaluate

from medrel.scoring import exact
from medrel.scoring.metric_inputs import Row, metric_features, score_rows
from medrel.scoring.rules import matchers

_INPUTS = """
Args:
    predictions: one row per note, from `medrel.scoring.metric_inputs.to_metric_row`.
    references: the gold rows of the same notes.
    rules: "exact", "made", "n2c2-strict" or "n2c2-lenient".
Returns:
    `precision`, `recall` and `f1`, the same after `<type>_`, and all of them after `relaxed_`.
"""


class EntityF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=__doc__, citation="", inputs_description=_INPUTS, features=metric_features()
        )

    def _compute(
        self, predictions: list[Row], references: list[Row], rules: str = "exact"
    ) -> dict[str, float]:
        matching = matchers(rules)
        strict, relaxed = score_rows(
            references, predictions, matching["entities"], matching.get("words", exact.words)
        )
        return strict.scores() | relaxed.scores("relaxed_")
