import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from medrel import Document, Entity
from medrel.cli import main
from medrel.formats import write_documents
from medrel.scoring import RULES, Counts, ScoreTable, attribute_key, score_documents
from medrel.scoring.significance import compare


def drugs(*statuses, note_id="n", length=4):
    """A drug per status. None is a drug without one, and "-" leaves the drug out."""
    entities = (
        Entity(f"T{n}", "Drug", ((6 * n, 6 * n + length),), attributes={"status": s} if s else {})
        for n, s in enumerate(statuses)
        if s != "-"
    )
    return Document(note_id, "abcde " * len(statuses), tuple(entities))


@pytest.mark.parametrize("rules", RULES)
def test_attributes_are_scored_by_value_over_the_mentions_that_match(rules):
    gold = drugs("active", "active", "stopped", "allergy", None, "past", "-")
    predicted = drugs("active", "stopped", "stopped", None, "active", "-", "other")
    assert score_documents([gold], [predicted], rules).attributes == {
        "status": ScoreTable(
            {"active": Counts(1, 1, 1), "allergy": Counts(0, 0, 1), "stopped": Counts(1, 1, 0)}
        )
    }


@pytest.mark.parametrize(
    ("rules", "hits"), [("exact", 0), ("n2c2-strict", 0), ("made", 1), ("n2c2-lenient", 1)]
)
def test_the_rules_say_which_mentions_match(rules, hits):
    scores = score_documents([drugs("past")], [drugs("past", length=5)], rules)
    assert scores.attributes["status"].overall == Counts(hits, 0, 0)


def test_an_attribute_that_gold_never_gives_a_type_is_not_scored():
    assert score_documents([drugs(None)], [drugs("active")]).attributes == {}
    event = Entity("E", "ADE", ((0, 2),))
    gold, predicted = (
        replace(drugs("past"), entities=(*drugs("past").entities, replace(event, attributes=own)))
        for own in ({}, {"status": "past"})
    )
    assert score_documents([gold], [predicted]).attributes["status"].overall == Counts(1, 0, 0)


VALUES = st.sampled_from(["active", "past", None, "-"])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=20))
def test_compare_agrees_with_counting_mentions(rows):
    rows = [("active",) * 3, *rows]
    gold, a, b = ([drugs(*side)] for side in zip(*rows, strict=True))
    shared = [row for row in rows if "-" not in row]
    on_shared = [[drugs(*side)] for side in zip(*shared, strict=True)]
    total = compare(gold, a, b).attributes["status"].overall
    for counts, system in ((total.a, on_shared[1]), (total.b, on_shared[2])):
        assert counts == score_documents(on_shared[0], system).attributes["status"].overall
    assert total.mcnemar.only_a_right == sum(g == x != y for g, x, y in shared)
    assert total.mcnemar.only_b_right == sum(g == y != x for g, x, y in shared)


@pytest.mark.parametrize(("only_a", "only_b"), [(0, 1), (3, 3), (0, 9), (12, 5), (900, 1100)])
def test_mcnemars_p_value_is_the_binomial_tests(only_a, only_b):
    gold = drugs(*[None] * (only_a + only_b))
    a, b = (replace(gold, entities=e) for e in (gold.entities[:only_a], gold.entities[only_a:]))
    found = compare([gold], [a], [b], of="entities").overall.mcnemar.p_value
    assert found == pytest.approx(binomtest(only_a, only_a + only_b).pvalue, rel=1e-9)


def test_both_commands_report_attributes(tmp_path, capsys):
    gold, guess = (str(tmp_path / f"{name}.jsonl") for name in ("gold", "guess"))
    write_documents([drugs("active", "stopped")], gold, "jsonl")
    write_documents([drugs("active", "active")], guess, "jsonl")
    main(["score", gold, guess, "--json"])
    table = json.loads(capsys.readouterr().out)["attributes"]["status"]
    assert (table["overall"]["f1"], table["by_type"]["stopped"]["fn"]) == (0.5, 1)
    main(["compare", gold, guess, gold, "--json"])
    table = json.loads(capsys.readouterr().out)["attributes"]["status"]
    assert table["overall"]["f1_difference"] == 0.5
    for command in (["score", gold, guess], ["compare", gold, guess, gold]):
        main(command)
        assert "Attribute status" in capsys.readouterr().out
    write_documents([drugs("-", "-")], guess, "jsonl")
    main(["compare", gold, guess, gold])
    assert "no mention that both systems found has it" in capsys.readouterr().out


def test_no_name_takes_the_key_of_a_total_or_of_another_name():
    names = ["Drug", "official", "relaxed", "ade_reason", "relaxed_Drug", "official_relaxed"]
    names += ["type", "type_official", "attribute_status"]
    table = ScoreTable(dict.fromkeys(names, Counts(1)))
    prefixes = ("", "relaxed_", "official_", "official_relaxed_")
    keys = [key for prefix in prefixes for key in table.scores(prefix)]
    keys += ["ade_reason_f1", "official_ade_reason_f1"]
    keys += [f"{attribute_key(*of)}_f1" for of in [("status",), ("status", "x"), ("status/x",)]]
    assert len(set(keys)) == len(keys)
    assert {"Drug_f1", "type_official_f1"} < set(keys)
