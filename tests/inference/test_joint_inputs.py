"""Preparing notes for the joint network, and decoding its tags."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from medrel import Document
from medrel.inference.joint.mentions import decode_mentions
from medrel.inference.joint.notes import PreparedNote, Reading
from medrel.inference.loading import STARTER_FOLDER
from medrel.text.sections import headings
from medrel.text.tokens import as_plain_text

PARTS = [
    "warfarin",
    ".25",
    "1,000",
    "mg",
    "1/2",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    ". ",
    "PLAN:",
    "é",
    "🙂",
]
texts = st.lists(st.sampled_from(PARTS), min_size=1, max_size=60).map("".join).filter(str.strip)


@pytest.fixture(scope="module")
def prepare():
    tokenizer = as_plain_text(Tokenizer.from_file(str(STARTER_FOLDER / "tokenizer.json")))
    return lambda text: PreparedNote.of(Document("n", text), tokenizer)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Allergies\nPenicillin\nSulfa\n\nMedications\naspirin", ["Allergies", "Medications"]),
        ("ALLERGIES\n\nPenicillin\nSulfa", ["ALLERGIES"]),
        ("Allergies:\nPenicillin: rash\nCODEINE: nausea", ["Allergies"]),
        (
            "STOP taking these medications\r\nwarfarin\r\nSig:\r\n",
            ["STOP taking these medications"],
        ),
        ("PLAN:\nStop aspirin\nStart apixaban", ["PLAN"]),
        ("Doing well.  ALLERGIES:  Sulfa.  MEDICATIONS:  None.", ["ALLERGIES", "MEDICATIONS"]),
    ],
)
def test_headings_are_told_from_list_items(text, expected):
    assert [text[start:end] for start, end in headings(text)] == expected


@settings(derandomize=True, deadline=None)
@given(texts, st.integers(0, 2**32 - 1), st.integers(4, 30))
def test_windows_cover_what_is_wanted_once(prepare, text, seed, window):
    note = prepare(text)
    wanted = np.random.default_rng(seed).random(len(note)) < 0.2
    reading = Reading.of(note, wanted, lambda: window)
    read = [at for first, last in reading.windows for at in reading.positions[first:last]]
    assert read == sorted(set(read))
    assert set(np.flatnonzero(wanted)) <= set(read)
    assert all(0 < last - first <= window for first, last in reading.windows)


@settings(derandomize=True, deadline=None)
@given(texts, st.integers(0, 2**32 - 1))
def test_no_tags_make_a_mention_cut_a_word_or_a_number(prepare, text, seed):
    note, random = prepare(text), np.random.default_rng(seed)
    reading = Reading.of(note, random.random(len(note)) < 0.1, lambda: 20)
    if not len(reading):
        reading = Reading.of(note, np.ones(len(note), bool), lambda: 20)
    tags = random.random((len(reading), 2, 3), dtype=np.float32)
    for first, last in decode_mentions(reading, tags, 0).spans:
        for cut in note.character_span(first, last):
            pair = text[max(cut - 1, 0) : cut + 1]
            assert len(pair) < 2 or not (pair.isalpha() or pair.isdigit())


def test_a_leading_point_stays_with_its_number(prepare):
    note = prepare("Xanax .25 mg")
    reading = Reading.of(note, np.ones(len(note), bool), lambda: 20)
    tags = np.zeros((len(note), 1, 3), dtype=np.float32)
    tags[-2:, 0] = [[0.99, 0.99, 0.0], [0.0, 0.99, 0.99]]  # The network tags only "25 mg".
    ((first, last),) = decode_mentions(reading, tags, None).spans
    assert note.character_span(first, last) == (6, 12)
