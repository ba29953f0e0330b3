"""Precision, recall and F1 of relations: overall, per type, and for ADE and Reason together."""

import evaluate
from datasets import Features

from medrel.scoring import Counts
from medrel.scoring.metric_inputs import Row, metric_schema, score_rows
from medrel.scoring.rules import matchers

_INPUTS = """
Args:
    predictions: one row per note, from `medrel.scoring.metric_inputs.to_metric_row`.
    references: the gold rows of the same notes.
    rules: "exact", "made", "n2c2-strict" or "n2c2-lenient".
Returns:
    `precision`, `recall` and `f1`, and the same after `<type>_` and `ade_reason_` for the
    types that occur. Attributes come after `attribute_<name>_` and `attribute_<name>/<value>_`.
"""


class RelationF1(evaluate.Metric):
    """Scores predicted relations against gold ones."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=__doc__,
            citation="",
            inputs_description=_INPUTS,
            features=Features.from_arrow_schema(metric_schema()),
        )

    def _compute(
        self, predictions: list[Row], references: list[Row], rules: str = "exact"
    ) -> dict[str, float]:
        scores = score_rows(references, predictions, matchers(rules))
        group = scores["relations"].ade_and_reason
        grouped = group.scores("ade_reason_") if group != Counts() else {}
        return scores["relations"].scores() | grouped | scores.attribute_scores()
