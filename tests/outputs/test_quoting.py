import textwrap

import pytest
from clinic import note
from hypothesis import given, settings
from hypothesis import strategies as st

from medrel import Document, Entity
from medrel.outputs.quoting import MAX_SENTENCE, Quoter

LONG_ITEM = "25 mg tablet, take one tablet by mouth twice daily"


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("Seen. Dr. Lee gave {Lasix|past} 2.5 mg. Well.", "Dr. Lee gave Lasix 2.5 mg."),
        ("Take {Lasix|active} p.o. BID. Rest.", "Take Lasix p.o. BID."),
        ("Take {Lasix|active} b.i.d. She agrees.", "Take Lasix b.i.d."),
        ("{Tylenol|active} No. 3 for pain. Rest.", "Tylenol No. 3 for pain."),
        ("{Flagyl|active} for C. Diff. Rest.", "Flagyl for C. Diff."),
        ("MEDS:\r\n1.  Zocor daily.\r\n2.  {Lasix|active}\r\n3.  Iron", "2. Lasix"),
        ("Meds: 1. Zocor q.d. 2. {Lasix|active} q.d. 3. Iron.", "2. Lasix q.d."),
        ("Meds\n- zocor\n- {lasix|active} 20 mg\n- iron", "lasix 20 mg"),
        (f"{{coreg|active}} {LONG_ITEM}\n{{lasix|active}} {LONG_ITEM}", f"lasix {LONG_ITEM}"),
        ("No change\n\n{Lasix|active}\n\nthen home", "Lasix"),
        ("On {metoprolol\nsuccinate|active} daily\nBP fine", "On metoprolol succinate daily"),
    ],
)
def test_the_sentence_or_list_line(text, sentence):
    document = note(text)
    assert Quoter(document).sentence(document.entities[-1]) == sentence


@pytest.mark.parametrize("width", [40, 60, 72, 80])
def test_a_wrapped_sentence_is_whole(width):
    sentence = (
        "She does not believe that she has ever been given or has herself bought any aspirin since "
        "the bleed that she had last winter."
    )
    text = textwrap.fill(f"She came in today with her son. {sentence} She feels well.", width)
    document = note(text.replace("aspirin", "{aspirin|not_taken}"))
    assert Quoter(document).sentence(document.entities[0]) == sentence


@settings(derandomize=True, deadline=None, max_examples=200)
@given(*[st.lists(st.sampled_from(["word " * 60, "x" * 400, ". A", "\n", "- ", " "]))] * 2)
def test_a_sentence_holds_its_mention_within_the_limit(before, after):
    start = len("".join(before))
    entity = Entity("T1", "Drug", ((start, start + 5),))
    quoter = Quoter(Document("n", "".join([*before, "Lasix", *after]), (entity,)))
    for limit in (250, None):
        sentence = quoter.sentence(entity, limit)
        assert "Lasix" in sentence and len(sentence) <= (limit or MAX_SENTENCE)
