"""The joint model with default settings, on corpora that people labelled."""

from collections.abc import Iterator

from benchmarks.runs import Runs
from medrel.display import markdown_table
from medrel.study.outcome import Spread

SEEDS = (1, 2)
MEASURES = (
    ("phaedra", "Relations, given the mentions", "predict_f1"),
    ("phaedra", "Mentions", "predict_from_text_entities_f1"),
    ("phaedra", "Relations from raw text", "predict_from_text_relations_f1"),
    ("negex", "Negated, given the mentions", "predict_attribute_negation/negated_f1"),
)


def joint(runs: Runs) -> Iterator[str]:
    rows = (
        [corpus, name, Spread([runs.results(corpus, "joint", seed)[key] for seed in SEEDS])]
        for corpus, name, key in MEASURES
    )
    yield markdown_table(["Corpus", "Measure", "F1"], rows)
