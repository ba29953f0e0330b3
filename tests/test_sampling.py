from collections import Counter

import numpy as np
import pytest
from annotated import seeded
from hypothesis import given
from hypothesis import strategies as st

from medrel import Document, Entity, Relation
from medrel.schema import RelationType, Schema
from medrel.text.tokens import TokenizedNote
from sampling import ABSENT, label_pairs, near_misses, sample_all, sample_edge, sample_random

SCHEMA = Schema(
    "test",
    ("D", "A", "S"),
    (
        RelationType("near", (("A", "D"),), "near"),
        RelationType("far", (("A", "D"), ("S", "D")), "far"),
        RelationType("same", (("D", "D"),), "same"),
    ),
    "D",
)
WIDE = dict.fromkeys(SCHEMA.relation_names, 10**6)


def labelled(document, reach=WIDE):
    """Each character is a token."""
    tokens = np.arange(len(document.text))
    starts = np.array([entity.start for entity in document.entities], dtype=np.int64)
    ends = np.array([entity.end for entity in document.entities], dtype=np.int64)
    return label_pairs(TokenizedNote(document, tokens, tokens, starts, ends), SCHEMA, reach)


def note(letters, *links, id="n"):
    """Each capital is an entity, whose id is its position."""
    entities = (Entity(str(at), c, ((at, at + 1),)) for at, c in enumerate(letters) if c.isupper())
    relations = (Relation(name, str(head), str(tail)) for name, head, tail in links)
    return Document(id, letters, tuple(entities), tuple(relations))


def keys(notes, which):
    return [
        (number, pairs.document.entities[head].id, pairs.document.entities[tail].id)
        for number, pairs in enumerate(notes)
        for head, tail in zip(pairs.heads[which(pairs)], pairs.tails[which(pairs)], strict=True)
    ]


def positives(notes):
    return keys(notes, lambda pairs: pairs.positive)


def negatives(notes):
    return keys(notes, lambda pairs: ~pairs.positive)


@st.composite
def documents(draw):
    letters = draw(st.text("DDAAS.", max_size=14))
    entities = draw(st.permutations(note(letters).entities))
    ids = [entity.id for entity in entities]
    names = st.sampled_from([*SCHEMA.relation_names, "unscored"])
    links = st.builds(Relation, names, st.sampled_from(ids or "0"), st.sampled_from(ids or "0"))
    relations = draw(st.lists(links, max_size=20)) if ids else []
    return Document("n", letters, tuple(entities), tuple(relations))


corpora = st.lists(documents(), max_size=3)
reaches = st.fixed_dictionaries({name: st.integers(8, 20) for name in SCHEMA.relation_names})
seeds = st.integers(0, 2**32 - 1)


def by_definition(corpus, reach):
    """The positives, the negatives, and each positive's near misses, the slow way."""
    good, bad, edges = set(), set(), {}
    for number, document in enumerate(corpus):
        for head in document.entities:
            for tail in document.entities:
                length = abs(head.start - tail.start) + 1 + 6
                fits = {n for n in SCHEMA.allowed(head.type, tail.type) if length <= reach[n]}
                gold = {
                    r.type for r in document.relations if (r.head, r.tail) == (head.id, tail.id)
                }
                if head != tail and fits and (fits & gold or not gold):
                    (good if gold else bad).add((number, head.id, tail.id))
    for number, head, tail in good:
        text = corpus[number].text
        swapped = [(number, other, tail) for other in neighbours(text, int(head))]
        swapped += [(number, head, other) for other in neighbours(text, int(tail))]
        edges[number, head, tail] = set(swapped) & bad
    return good, bad, edges


def neighbours(text, at):
    return str(text.rfind(text[at], 0, at)), str(text.find(text[at], at + 1))


@pytest.mark.parametrize("sampler", [sample_edge, sample_random])
@seeded(60)
@given(corpora, reaches, seeds)
def test_every_positive_gets_one_distinct_true_negative_within_reach(sampler, corpus, reach, seed):
    good, bad, _ = by_definition(corpus, reach)
    notes = [labelled(document, reach) for document in corpus]
    sample = sampler(notes, seed)
    assert sorted(positives(sample)) == sorted(good)
    assert set(negatives(sample)) <= bad
    assert len(set(negatives(sample))) == len(negatives(sample)) == min(len(good), len(bad))
    assert negatives(sampler(notes, seed)) == negatives(sample)


@seeded(60)
@given(corpora, reaches)
def test_all_keeps_every_positive_and_negative(corpus, reach):
    good, bad, _ = by_definition(corpus, reach)
    sample = sample_all([labelled(document, reach) for document in corpus])
    assert (sorted(positives(sample)), sorted(negatives(sample))) == (sorted(good), sorted(bad))


@seeded(80)
@given(documents(), reaches)
def test_near_misses_swap_exactly_one_entity_for_its_neighbour(document, reach):
    *_, edges = by_definition([document], reach)
    pairs = labelled(document, reach)
    every = keys([pairs], lambda _: slice(None))
    found = [{every[row] for row in rows if row != ABSENT} for rows in near_misses(pairs)]
    assert dict(zip(positives([pairs]), found, strict=True)) == edges


def can_take_turns(options, picked):
    """Whether each positive, in turn, can have picked a free near miss if it had one."""

    def search(rest, taken):
        if not rest:
            return True
        free = rest[0] - taken
        if not free:
            return search(rest[1:], taken)
        return any(search(rest[1:], taken | {pair}) for pair in free & picked)

    return search(options, frozenset())


@seeded(80)
@given(corpora, reaches, seeds)
def test_edge_falls_back_only_when_no_near_miss_is_free(corpus, reach, seed):
    *_, edges = by_definition(corpus, reach)
    sample = sample_edge([labelled(document, reach) for document in corpus], seed)
    assert can_take_turns([edges[pair] for pair in positives(sample)], set(negatives(sample)))


def test_edge_picks_evenly_among_the_four_edges():
    notes = [labelled(note("AAAAA.DDDDD", ("near", 2, 8)))]
    picks = Counter(pair for seed in range(200) for pair in negatives(sample_edge(notes, seed)))
    assert set(picks) == {(0, "1", "8"), (0, "3", "8"), (0, "2", "7"), (0, "2", "9")}
    assert min(picks.values()) > 30


def test_a_near_miss_is_picked_only_once():
    sharing = note("AAAAD", ("near", 0, 4), ("near", 2, 4))
    notes = [labelled(sharing), labelled(note("SSSSSD"))]
    samples = {tuple(negatives(sample_edge(notes, seed))) for seed in range(30)}
    assert samples == {((0, "1", "4"), (0, "3", "4"))}


def test_fallback_draws_from_other_notes_and_spares_near_misses():
    lonely, with_edge = note("AD", ("near", 0, 1)), note("AAD", ("near", 1, 2))
    notes = [labelled(document) for document in (lonely, with_edge, note("SSD"))]
    samples = {tuple(negatives(sample_edge(notes, seed))) for seed in range(30)}
    assert samples == {((1, "0", "2"), (2, head, "2")) for head in "01"}


def test_random_draws_evenly_over_the_corpus():
    notes = [labelled(note("AAD", ("near", 1, 2))), labelled(note("SSSD"))]
    picks = Counter(pair for seed in range(200) for pair in negatives(sample_random(notes, seed)))
    assert len(picks) == 4
    assert min(picks.values()) > 30


def test_a_gold_pair_beyond_its_reach_is_a_candidate_but_never_a_sample():
    pairs = labelled(note("A.....D", ("near", 0, 6)), WIDE | {"near": 8})
    assert len(pairs) == 1
    assert len(sample_all([pairs])[0]) == 0


def test_a_repeated_mention_is_neither_a_negative_nor_a_neighbour():
    first = note("AAD")
    entities = (*first.entities, Entity("again", "A", ((0, 1),)))
    document = Document("n", first.text, entities, (Relation("near", "again", "2"),))
    sample = sample_edge([labelled(document), labelled(note("S" * 20 + "D"))], 0)
    assert (positives(sample), negatives(sample)) == ([(0, "0", "2")], [(0, "1", "2")])


def test_a_long_note_is_sampled_without_forming_all_its_pairs():
    count = 20_000
    document = note("AD." * count, *(("near", 3 * n, 3 * n + 1) for n in range(count)))
    sample = sample_edge([labelled(document, dict.fromkeys(WIDE, 11))], 0)
    assert len(positives(sample)) == len(negatives(sample)) == count
