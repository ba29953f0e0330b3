"""Scoring a model on a run's notes, and counting what it could never have found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from accelerate import PartialState
from accelerate.utils import gather_object

from medrel.document import Document
from medrel.inference.components import ATTRIBUTES, MENTIONS, Component
from medrel.models.base import NoteModel
from medrel.models.joint.model import JointModel
from medrel.scoring import Counts, score_documents
from medrel.scoring.metric_inputs import to_metric_row

FROM_TEXT = "from_text"
"""How the keys of a joint model's scores from raw text begin."""
_ATTRIBUTE = "attribute_"
_METRICS = {"entities": "entity_f1", "relations": "relation_f1"}

FlatScores = dict[str, float]


@dataclass(frozen=True)
class Assessor:
    """Scores models through the `evaluate` modules.

    Attributes:
        load_metric: Gives an `evaluate` module by name.
        official_rules: The corpus's own rules, if it has any. They are scored beside the exact one.
        has_relations: Whether the corpus labels relations. If not, none are scored.
    """

    load_metric: Callable[[Any], Any]
    official_rules: str | None
    has_relations: bool

    def scores_task(self, task: str) -> bool:
        return task == "entities" or self.has_relations

    def __call__(
        self, model: NoteModel, gold: Sequence[Document]
    ) -> tuple[list[Document], FlatScores]:
        """A model's predictions and scores.

        A relation model is given the gold mentions. A joint model is scored that way and from
        raw text, and its predictions are those from raw text.
        """
        if not isinstance(model, JointModel):
            return self._score(model, gold, {model.config.task: ""})
        annotator = model.deployed()
        _, given = self._score(annotator.only(*model.sets), gold, {"relations": ""})
        predicted, found = self._score(annotator, gold, {task: f"{task}_" for task in _METRICS})
        return predicted, given | {f"{FROM_TEXT}_{key}": value for key, value in found.items()}

    def _score(
        self, model: Component, gold: Sequence[Document], prefixes: Mapping[str, str]
    ) -> tuple[list[Document], FlatScores]:
        """Annotate the notes and score them.

        `prefixes` names the tasks to score, and how the keys of each begin.
        """
        started = perf_counter()
        predicted = annotate_on_all_processes(model, [_question(note, model) for note in gold])
        scores = {"runtime": round(perf_counter() - started, 4)}
        rows = {
            "references": [to_metric_row(document) for document in gold],
            "predictions": [to_metric_row(document) for document in predicted],
        }
        for task, prefix in prefixes.items():
            metric = self.load_metric(_METRICS[task])
            exact = metric.compute(**rows)
            attributes = {key: exact.pop(key) for key in [*exact] if key.startswith(_ATTRIBUTE)}
            if ATTRIBUTES in model.sets:
                scores |= attributes
            if not self.scores_task(task):
                continue
            scores |= {prefix + key: value for key, value in exact.items()}
            if self.official_rules:
                scores |= {
                    f"{prefix}official_{key}": value
                    for key, value in metric.compute(**rows, rules=self.official_rules).items()
                    if not key.startswith(_ATTRIBUTE)
                }
        return predicted, scores


def _question(gold: Document, model: Component) -> Document:
    """The note with only what the model needs, so that no gold label passes for a prediction."""
    given = gold.entities if MENTIONS in model.needs else ()
    entities = tuple(replace(entity, attributes={}, attribute_scores={}) for entity in given)
    return replace(gold, entities=entities, relations=())


def annotate_on_all_processes(model: Component, documents: Sequence[Document]) -> list[Document]:
    """Annotate the notes. Each process takes a share, and all receive the whole result."""
    state = PartialState()
    share = list(enumerate(documents))[state.process_index :: state.num_processes]
    annotated = model.annotate([document for _, document in share])
    numbered = list(zip((position for position, _ in share), annotated, strict=True))
    return [document for _, document in sorted(gather_object(numbered), key=lambda n: n[0])]


def best_possible_counts(model: NoteModel, notes: Sequence[Document]) -> Counts:
    """The counts of a faultless model with this one's schema and limits."""
    return score_documents(notes, model.best_possible(notes))[model.config.task].overall


def describe_coverage(model: NoteModel, best: Counts) -> str:
    covered = (
        f"the model can give {best.recall:.1%} of the {best.tp + best.fn:,} gold "
        f"{model.config.task}."
    )
    if not best.fn:
        return covered
    return f"{covered} The other {best.fn:,} are {model.why_impossible}, and count as misses."
