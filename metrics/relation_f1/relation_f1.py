"""Precision, recall and F1 of relations: overall, per type, and for ADE and Reason together."""

import evaluate

from medrel.scoring import Counts
from medrel.scoring.metric_inputs import Row, metric_features, score_rows
from medrel.scoring.rules import matchers

_INPUTS = """
Args:
    predictions: one row per note, from `medrel.scoring.metric_inputs.to_metric_row`.
    references: the gold rows of the same notes.
    rules: "exact", "made", "n2c2-strict" or "n2c2-lenient".
Returns:
    `precision`, `recall` and `f1`, and the same after `<type>_` and `ade_reason_` for the
    types that occur.
"""


class RelationF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=__doc__, citation="", inputs_description=_INPUTS, features=metric_features()
        )

    def _compute(
        self, predictions: list[Row], references: list[Row], rules: str = "exact"
    ) -> dict[str, float]:
        (table,) = score_rows(references, predictions, matchers(rules)["relations"])
        group = table.ade_and_reason
        return table.scores() | (group.scores("ade_reason_") if group != Counts() else {})
