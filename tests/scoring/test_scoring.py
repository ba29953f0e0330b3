import json
from dataclasses import replace
from pathlib import Path

import pytest
from annotated import NOTE, TEXT, documents, seeded
from hypothesis import given
from hypothesis import strategies as st

from medrel import Document, Entity, MedrelError, Relation
from medrel.scoring import Counts, exact_relation_keys, score_documents
from medrel.scoring.significance import compare

CASES = (Path(__file__).parents[1] / "fixtures" / "scorer_cases.jsonl").read_text().splitlines()
same_note = documents(st.just("ab c  de\nf ghijklmnopqrs tuvwxyz ab"), st.just("n"))


def overall(gold, predicted, rules="exact", table="relations"):
    return score_documents([gold], [predicted], rules)[table].overall


def with_ade(*spans):
    return replace(NOTE, entities=(*NOTE.entities[:2], Entity("T3", "ADE", spans)))


@pytest.mark.parametrize("rules", ["made", "n2c2-strict", "n2c2-lenient"])
def test_the_official_scorers_counts(rules):
    link_type = "adverse" if rules == "made" else "ADE-Drug"
    assert len(CASES) == 200
    for case in map(json.loads, CASES):
        gold, predicted = (
            Document(
                "n",
                case["text"],
                tuple(Entity(str(n), t, ((a, b),)) for n, (t, a, b) in enumerate(side["entities"])),
                tuple(Relation(link_type, str(k["ade"]), str(k["drug"])) for k in side["links"]),
            )
            for side in (case["gold"], case["predicted"])
        )
        for name, table in score_documents([gold], [predicted], rules).items():
            assert table.overall == Counts(*case["counts"][f"{rules.replace('-', '_')}_{name}"])


def test_exact_joins_across_whitespace_only_and_counts_repeats_once():
    assert overall(NOTE, with_ade((22, 31))) == Counts(2, 0, 0)
    assert overall(NOTE, with_ade((22, 24), (26, 31))) == Counts(1, 1, 1)
    assert overall(NOTE, replace(NOTE, relations=NOTE.relations * 2)) == Counts(2, 0, 0)
    assert exact_relation_keys(with_ade((26, 31), (22, 25))) == exact_relation_keys(NOTE)


def test_fragments_under_the_official_rules():
    many = with_ade((22, 23), (24, 25), (26, 27), (28, 29), (30, 31))
    assert overall(NOTE, many, "n2c2-strict") == Counts(2, 0, 0)
    assert overall(NOTE, with_ade((22, 25)), "made", "entities") == Counts(2, 0, 0)


def test_made_goes_by_node_order_and_reports_unlisted_types(caplog):
    gold = replace(NOTE, relations=(Relation("adverse", "T3", "T1"),))
    swapped = replace(NOTE, relations=(Relation("adverse", "T3", "T1", reversed=True),))
    assert overall(gold, swapped) == overall(swapped, swapped, "made") == Counts(1, 0, 0)
    assert overall(gold, swapped, "made") == Counts(0, 1, 1)
    unscored = replace(NOTE, relations=(Relation("do", "T2", "T1"), *NOTE.relations))
    assert overall(gold, unscored, "made") == Counts(0, 0, 1)
    assert "Strength (2)" in caplog.text


@pytest.mark.parametrize("rules", ["exact", "n2c2-strict", "n2c2-lenient"])
def test_a_note_without_predictions_counts_as_misses(rules, caplog):
    tables = score_documents([NOTE, replace(NOTE, id="n2")], [NOTE], rules)
    assert tables["relations"].overall == Counts(2, 0, 2)
    assert "1 of 2 gold notes" in caplog.text


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([replace(NOTE, id="other")], "no gold note has that id"),
        ([NOTE, NOTE], "predicted twice"),
        ([replace(NOTE, text=TEXT.replace("20", "40"))], "from character 7"),
        ([replace(NOTE, text=TEXT.replace("\n", "\r\n"))], "line endings"),
    ],
)
def test_predictions_must_be_for_the_gold_notes(predicted, message):
    with pytest.raises(MedrelError, match=message):
        score_documents([NOTE], predicted)


@seeded(50)
@given(same_note, same_note)
def test_exact_is_symmetric_and_perfect_on_itself(one, other):
    for table in ("entities", "relations"):
        there, back = overall(one, other, table=table), overall(other, one, table=table)
        assert (there.tp, there.fp, there.fn) == (back.tp, back.fn, back.fp)
        assert overall(one, one, table=table) == Counts(there.tp + there.fn, 0, 0)


@seeded(50)
@given(same_note, same_note)
def test_the_lenient_index_agrees_with_trying_every_pair(gold, predicted):
    marked, tp, fp = set(), 0, 0
    for p in predicted.entities:
        hit = {
            g.id for g in gold.entities if g.type == p.type and g.start < p.end > p.start < g.end
        }
        tp, fp = tp + bool(hit and not hit & marked), fp + (not hit)
        marked |= hit
    expected = Counts(tp, fp, len(gold.entities) - tp)
    assert overall(gold, predicted, "n2c2-lenient", "entities") == expected


def notes(*relations):
    return [replace(NOTE, id=str(n), relations=found) for n, found in enumerate(relations)]


def test_comparison_figures():
    strength, ade = NOTE.relations
    gold = notes(*[(strength, ade)] * 10)
    a = notes(*[(strength,)] * 9, (strength, Relation("ADE-Drug", "T2", "T1")))
    b = notes(*[(strength, ade)] * 7, (strength,), (strength,), ())
    result = compare(gold, a, b)
    total = result.overall
    assert (total.a, total.b) == (Counts(10, 1, 10), Counts(16, 0, 4))
    assert total.f1_difference == pytest.approx(32 / 36 - 20 / 31)
    assert total.error_rate_reduction == pytest.approx((32 / 36 - 20 / 31) / (11 / 31))
    test = total.mcnemar
    assert (test.both_right, test.only_a_right, test.only_b_right, test.both_wrong) == (9, 1, 8, 3)
    assert test.p_value == pytest.approx(2 * (1 + 9) / 2**9)
    assert total.interval[0] < total.f1_difference < total.interval[1]
    assert result.ade_and_reason == result.by_type["ADE-Drug"]
    assert result == compare(gold[::-1], a, b[::-1])


def test_the_bootstrap_resamples_whole_notes_for_both_systems_at_once():
    gold, half = notes(NOTE.relations, NOTE.relations), notes(NOTE.relations, ())
    assert compare(gold, half, half).overall.interval == (0, 0)
    assert compare(gold, half, gold).overall.interval == (0, 1)
    assert compare(gold[:1], half[:1], gold[:1]).overall.interval is None


def test_comparing_perfect_or_empty_systems():
    same = compare([NOTE], [NOTE], [NOTE]).overall
    assert (same.error_rate_reduction, same.mcnemar.p_value) == (None, 1)
    assert compare(notes((), ()), [], []).overall.f1_difference == 0


def test_whitespace_at_the_ends_of_a_span_counts_only_under_official_rules():
    padded = with_ade((21, 31))
    assert TEXT[21] == " "
    assert overall(padded, with_ade((22, 31))) == Counts(2, 0, 0)
    assert overall(padded, with_ade((22, 31)), "n2c2-strict") == Counts(1, 1, 1)
    assert overall(with_ade((21, 22)), with_ade((21, 22))) == Counts(2, 0, 0)
