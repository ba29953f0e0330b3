import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from notes import crowded_notes, note
from transformers import AutoTokenizer

from medrel import Document, Entity, NoteError
from medrel.document import MAX_NOTE_CHARACTERS
from medrel.inference.candidates import find_candidates, gold_labels, pair_lengths
from medrel.schema import N2C2, Schema
from medrel.text.tokens import tokenize_notes


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return AutoTokenizer.from_pretrained(tiny_encoder)


def reach_of(length, schema=N2C2):
    return dict.fromkeys(schema.relation_names, length)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(document=crowded_notes(), ade_reach=st.integers(8, 80), other_reach=st.integers(8, 30))
def test_candidates_are_the_permitted_pairs_within_reach(
    tokenizer, document, ade_reach, other_reach
):
    reach = reach_of(other_reach) | {"ADE-Drug": ade_reach}
    (tokens,) = tokenize_notes([document], tokenizer)
    expected = [
        (h, t)
        for h, head in enumerate(document.entities)
        for t, tail in enumerate(document.entities)
        for name in N2C2.allowed(head.type, tail.type)
        if max(tokens.ends[[h, t]]) - min(tokens.starts[[h, t]]) + 6 <= reach[name]
    ]
    found = find_candidates(tokens, N2C2, reach)
    assert list(zip(found.heads, found.tails, strict=True)) == expected


def test_length_counts_the_tokens_four_tags_and_two_special_tokens(tokenizer):
    (tokens,) = tokenize_notes([note("Take {warfarin|Drug} at {5|Strength}mg daily")], tokenizer)
    found = find_candidates(tokens, N2C2, reach_of(9))
    assert pair_lengths(tokens, found.heads, found.tails).tolist() == [3 + 4 + 2]
    assert not len(find_candidates(tokens, N2C2, reach_of(8)))


def test_special_tokens_in_a_note_stay_text(tokenizer):
    (tokens,) = tokenize_notes([Document("n", "a [SEP] b [MASK] [CLS] [PAD]")], tokenizer)
    assert not set(tokens.ids) & set(tokenizer.all_special_ids)


def test_a_repeated_mention_shares_its_twins_relations(tokenizer):
    first = note("{rash|ADE} from {warfarin|Drug}", ("ADE-Drug", 1, 2))
    twin = Entity("T3", "Drug", first.entities[1].spans)
    document = Document("n", first.text, (*first.entities, twin), first.relations)
    found = find_candidates(tokenize_notes([document], tokenizer)[0], N2C2, reach_of(50))
    assert gold_labels(document, found, N2C2).any(axis=1).tolist() == [True, True]


def test_a_relation_within_one_type_has_both_directions_and_no_loops(tokenizer):
    document = note("{a|Drug} with {b|Drug}", ("Interacts", 1, 2))
    schema = Schema.infer([document])
    found = find_candidates(tokenize_notes([document], tokenizer)[0], schema, reach_of(50, schema))
    assert list(zip(found.heads, found.tails, strict=True)) == [(0, 1), (1, 0)]
    assert gold_labels(document, found, schema).ravel().tolist() == [True, False]


def test_limits_refuse_by_id_without_quoting_the_note(tokenizer):
    with pytest.raises(NoteError, match="note huge has 2,000,001 characters") as refusal:
        tokenize_notes([Document("huge", "z" * (MAX_NOTE_CHARACTERS + 1))], tokenizer)
    assert "zzz" not in str(refusal.value)
    crowd = tuple(Entity(f"T{n}", ("Drug", "ADE")[n % 2], ((0, 4),)) for n in range(3000))
    (tokens,) = tokenize_notes([Document("crowd", "rash", crowd)], tokenizer)
    with pytest.raises(NoteError, match="note crowd has more than 2,000,000 candidate"):
        find_candidates(tokens, N2C2, reach_of(50))
