from dataclasses import replace

import pytest
from annotated import NOTE

from medrel import Document, Entity, Relation
from medrel.scoring import RULES, score_documents
from medrel.scoring.metric_inputs import to_metric_row
from metrics import load_metric

GOLD = [NOTE, Document("empty", "")]
PREDICTED = [
    replace(
        NOTE,
        entities=(*NOTE.entities[:2], Entity("T3", "ADE", ((26, 31),))),
        relations=(*NOTE.relations, Relation("adverse", "T3", "T1", reversed=True)),
    ),
    GOLD[1],
]


@pytest.fixture(scope="module")
def relation_f1():
    return load_metric("relation_f1")


def compute(metric, predicted=PREDICTED, gold=GOLD, **options):
    predictions, references = ([*map(to_metric_row, side)] for side in (predicted, gold))
    return metric.compute(predictions=predictions, references=references, **options)


@pytest.mark.parametrize("rules", RULES)
def test_relation_f1_agrees_with_the_score_command(relation_f1, rules):
    table = score_documents(GOLD, PREDICTED, rules)["relations"]
    expected = table.scores() | table.ade_and_reason.scores("ade_reason_")
    assert compute(relation_f1, rules=rules) == expected


def test_relation_f1_pairs_rows_by_id_and_takes_notes_without_annotations(relation_f1):
    scores = compute(relation_f1, PREDICTED[::-1])
    assert (scores["recall"], scores["Strength-Drug_f1"], scores["ade_reason_f1"]) == (0.5, 1, 0)
    assert compute(relation_f1, GOLD[1:], GOLD[1:]) == {"precision": 0, "recall": 0, "f1": 0}


def test_entity_f1_is_strict_and_relaxed():
    scores = compute(load_metric("entity_f1"))
    assert (scores["f1"], scores["ADE_f1"]) == (pytest.approx(2 / 3), 0)
    assert (scores["relaxed_ADE_precision"], scores["relaxed_ADE_recall"]) == (1, 0.5)
    assert scores["relaxed_recall"] == 4 / 5


def test_rows_hold_no_text():
    assert not any(word in str(to_metric_row(NOTE)) for word in ("Zorvex", "mg", "cough"))


@pytest.mark.parametrize("name", ["entity_f1", "relation_f1"])
def test_both_modules_score_attributes(name):
    def note(*statuses):
        drugs = (
            Entity(str(n), "official", ((n, n + 1),), attributes={"status": status})
            for n, status in enumerate(statuses)
        )
        return [Document("n", "ab", tuple(drugs))]

    scores = compute(load_metric(name), note("active", "active"), note("active", "past"))
    assert (scores["attribute_status_f1"], scores["attribute_status/past_f1"]) == (0.5, 0)
    assert scores["attribute_status/active_recall"] == 1
    assert "official_f1" not in scores
