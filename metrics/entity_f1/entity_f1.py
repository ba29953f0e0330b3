"""Precision, recall and F1 of entities, strict and word by word: overall and per type."""

import evaluate
from datasets import Features

from medrel.scoring import exact
from medrel.scoring.metric_inputs import Row, metric_schema, score_rows
from medrel.scoring.rules import matchers

_INPUTS = """
Args:
    predictions: one row per note, from `medrel.scoring.metric_inputs.to_metric_row`.
    references: the gold rows of the same notes.
    rules: "exact", "made", "n2c2-strict" or "n2c2-lenient".
Returns:
    `precision`, `recall` and `f1`, the same after `<type>_`, and all of them after `relaxed_`.
    Attributes come after `attribute_<name>_` and `attribute_<name>/<value>_`.
"""


class EntityF1(evaluate.Metric):
    """Scores predicted mentions and their attributes against gold ones."""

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
        matching = matchers(rules)
        words = matching.get("words", exact.words)
        scores = score_rows(
            references, predictions, {"entities": matching["entities"], "words": words}
        )
        relaxed = scores["words"].scores("relaxed_")
        return scores["entities"].scores() | relaxed | scores.attribute_scores()
