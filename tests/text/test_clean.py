import html
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from striprtf.striprtf import rtf_to_text

from medrel import Document, Entity, Relation
from medrel.inference.mentions import Run, with_mentions
from medrel.inputs.columns import ReadOptions
from medrel.inputs.sources import open_source
from medrel.text.clean import CleanView, clean_note, restore_note

AWKWARD = Path(__file__).parents[1] / "inputs/awkward/text"
LINES = [
    "Medications:",
    "lisinopril 10 mg PO daily",
    "metformin 500 mg PO twice daily",
    "warfarin 5 mg PO nightly",
]
PLAIN = "\n".join(LINES)


def notes_in(folder):
    with open_source(next((AWKWARD / folder).iterdir()), ReadOptions()) as source:
        return [note.text for note in source.items]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("control-character-line-breaks", PLAIN),
        ("escaped-line-breaks", PLAIN),
        ("html-notes", PLAIN),
        ("rtf", "Meds:\nlisinopril 10 mg daily\nwarfarin 5 mg nightly"),
        (
            "invisible-character-in-word",
            "Started fluoxetine 20 mg daily and ciprofloxacin 500 mg twice daily.",
        ),
    ],
)
def test_awkward_notes_read_as_their_plain_text(folder, expected):
    assert {CleanView.of(note).text.strip() for note in notes_in(folder)} == {expected}


@pytest.mark.parametrize(
    "line_break",
    [
        *"\v\f\r\x85\x1e\u2028\u2029",
        *(r"\n", r"\r\n", r"\r", r"\\n", r"\u000a", r"\x0b", "\\r\n"),
        *("_x000D_", "_x000D_\n", "_x000d__x000a_", "_x000B_"),
        *("\\.br\\", "\\X0D\\\\X0A\\", "\\X0D0A\\", "\\X0A\\", "\\.sp\\"),
        *("<br>", "<BR/>", "<br />\r\n", "</p>\n  <p class=a>", "</li><li>", "&#10;", "&#xB;"),
        *("&lt;br&gt;", "</td></tr><tr><td>", r"</div>\n<div>"),
    ],
)
def test_every_kind_of_line_break(line_break):
    note = line_break.join(LINES)
    view = CleanView.of(note)
    assert view.text == PLAIN
    for line in LINES:
        start = PLAIN.index(line)
        assert note[slice(*view.in_note(start, start + len(line)))] == line


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("<span>lisino</span><b>pril</b> 10&nbsp;&micro;g", "lisinopril 10 µg"),
        ("<p>BP <140 and >90, K <normal, Na >135</p>", "BP <140 and >90, K <normal, Na >135"),
        ("<p>BP &lt;140 &amp; <NAME> well</p>", "BP <140 & <NAME> well"),
        ("<tr><td><p>aspirin</p></td><td>81 mg</td></tr>", "aspirin 81 mg"),
        ("<p>10<sup>3</sup>/m<sup>2</sup><o:p></o:p></p>", "10 3/m2"),
        ("a<br><br>b", "a\n\nb"),
        ("<pre>a\nb</pre>", "a\nb"),
        ('<p title="a>b">rash</p><span style="font-family:Cal', "rash"),
        (
            "<!DOCTYPE html><html><head><title>x</title><style>p {font: Calibri}</style></head>"
            "<!--[if mso]><xml>Arial</xml><![endif]--><![if !a]>rash<![endif]><script>a<b</script>",
            "rash",
        ),
        ("<section><title>Allergies</title><text>none</text></section>", "Allergies\nnone"),
        ("<p>open <!-- comment", "open <!-- comment"),
        ("\x1b[1;32maspirin\x1b[0m", "aspirin"),
        ("10&amp;nbsp;mg", "10 mg"),
        (
            r"{\rtf1{\*\generator Riched20;}\tab 50 \'b5g \u181?g \uc2\u8805\'3f\'3f 1}",
            "\t50 µg µg ≥ 1",
        ),
        (r"{\rtf1 a\cell b\cell\row war" + "\r\n" + r"farin\-s}", "a b \nwarfarins"),
        (r"Seen.{\rtf1 a}Addendum{\rtf1{\pict\bin2 }}}b", "Seen.\na\nAddendum\nb"),
        (r"{\E\rtf1\E\fs20 a\E\par b}", "a\nb"),
        (r"{\\rtf1{\\fonttbl{\\f0 Arial;}}\n\\fs20 a\\par\r\nb}", "a\nb"),
        ("{\\rtf1 a\\par_x000D_\nb}", "a\nb"),
        (
            r"S:\ncough\nA/P:\nstop\tit. Hep C:\nledipasvir",
            "S:\ncough\nA/P:\nstop\tit. Hep C:\nledipasvir",
        ),
        (r"Meds:\naspirin, see C:\new\today", "Meds:\naspirin, see C:\\new\\today"),
        (r"aspirin daily\nwarfarin", "aspirin daily\nwarfarin"),
        ("H\\T\\P\\.br\\rash", "H&P\nrash"),
        ("\ufeffa\x00b\u2009c\u2060d \ufb02u co\u2011x", "a b cd flu co-x"),
        ("\u200b<p></p>", " "),
    ],
)
def test_markup_reads_as_it_is_shown(note, expected):
    assert CleanView.of(note).text == expected


@pytest.mark.parametrize(
    "note",
    [
        "",
        "BP <140 and >90",
        "K <normal and Na >135; began <a week ago, now > 2 tabs; p<0.05, b>a",
        "<NAME> seen on <DATE> by <TITLE> <jo@example.org> [**Name**] -> <-",
        r"C:\new",
        r"Saved in D:\nephrology\today and S:\radiology\knee.pdf, \\nas\Share\new, C:\R\T\x",
        r"nausea\vomiting, n\v, vomiting\nausea, yes\no, left\right, d\t pain, s\p CABG, 5\325",
        "Takes buprenorphine\\naloxone and amlodipine\\telmisartan",
        "two lines\nof pain\\nervousness",
        "A&P; R&D; H&H&notes, dose_x2_ {braces}",
        "Café 50 µg ≥ 2\r\nnext\tline",
    ],
)
def test_plain_text_is_untouched(note):
    view = CleanView.of(note)
    assert view.text is note and view.places is None


WORDS = st.lists(st.text("abzé5µ<&{\\", min_size=1, max_size=4), min_size=1, max_size=6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(WORDS, st.sampled_from([r"\par ", r"{\b  }", r"\~", r"{\*\x y}\tab ", "\\line\r\n"]))
def test_rtf_agrees_with_striprtf(words, gap):
    def escaped(word):
        return "".join(c if c.isascii() and c.isalnum() else rf"\'{ord(c):x}" for c in word)

    note = r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\fs20 " + gap.join(map(escaped, words)) + "}"
    assert CleanView.of(note).text.split() == rtf_to_text(note).split() == words


PIECES = st.sampled_from(
    [
        *("<", ">", "<p>", "</b>", "<!--", "-->", "<![", "<![if x]>", "<style>", "</style>", "&"),
        *("<a x='", "&#0;", "&lt;", "{\\rtf1", "{", "}", "\\", "\\n", "\\'e9", "\\u-3", "\\bin9"),
        *("\\ansicpg7", "\\ud800", "_x000D_", "\r", "\n", " ", "\xad", "\ufb01", "Q", "Q"),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(PIECES, min_size=1).map("".join))
def test_offsets_lead_back_into_any_note(note):
    view = CleanView.of(note)
    view.text.encode()
    spans = [view.in_note(at, at + 1) for at in range(len(view.text))]
    assert spans == sorted(spans) and all(0 <= start < end <= len(note) for start, end in spans)
    for at, character in enumerate(view.text):
        if character == "Q":
            assert note[slice(*spans[at])] == "Q" and view.in_view(*spans[at]) == (at, at + 1)


def test_a_document_goes_into_its_view_and_back():
    text = "<p>fluo\xadxetine</p><p>20&nbsp;mg</p>"
    drug, hidden = Entity("T1", "Drug", ((0, 14),)), Entity("T2", "Dose", ((31, 34),))
    note = Document("n", text, (drug, hidden), meta={"mrn": "1"})
    clean = clean_note(note)
    assert clean.text == "fluoxetine\n20 mg" and clean.text_of(clean.entities[0]) == "fluoxetine"
    linked = (Relation("Dose-Drug", "T2", "T1"),)
    assert restore_note(replace(clean, relations=linked), note) == replace(note, relations=linked)
    found = restore_note(replace(clean, entities=(Entity("T1", "Dose", ((11, 16),)),)), note)
    assert html.unescape(found.text_of(found.entities[0])) == "20\xa0mg"


def mentions(text, *parts):
    offsets = np.array([(text.index(part), text.index(part) + len(part)) for part in parts])
    runs = [Run(at, at + 1, 0) for at in range(len(parts))]
    note = with_mentions(Document("n", text), offsets, ["Drug"], runs)
    return [note.text_of(entity) for entity in note.entities]


@pytest.mark.parametrize(
    ("row", "tagged", "whole"),
    [
        (1, "1 mg", ".1 mg"),
        (4, "25 mg", ".25 mg"),
        (5, "5mg", "2.5mg"),
        (7, "0.0", "0.025"),
        (8, "10 mg", "10 mg"),
        (9, "325 mg", "5/325 mg"),
        (10, "000 units", "25,000 units"),
        (11, "12", "12.5"),
        (12, "2 tablet", "1/2 tablet"),
    ],
)
def test_no_mention_starts_or_ends_inside_a_number(row, tagged, whole):
    assert mentions(notes_in("decimal")[row - 1], tagged) == [whole]


def test_no_mention_starts_or_ends_inside_a_word():
    (note,) = notes_in("mention-cut-inside-word")
    assert mentions(note, "benzodiazepine") == ["benzodiazepines"]
    assert mentions(note, "benzo", "azep", "sleep") == ["benzodiazepines", "sleep"]
    assert mentions("0,25 mg cafe\u0301", "25 mg", "cafe") == ["0,25 mg", "cafe\u0301"]
    assert mentions("Stop.25 mg 服用warfarin10mg", "25 mg", "warfarin") == ["25 mg", "warfarin"]
