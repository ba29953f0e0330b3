"""The review pages, opened as files in one real browser."""

import re
import shutil
from dataclasses import replace

import pytest

from medrel import Document, Entity, Relation
from medrel.cli import main
from medrel.formats import write_documents
from medrel.outputs.output import Output
from medrel.outputs.review import index, inline_html
from medrel.schema import CLINICAL, MADE, N2C2, RelationType, Schema

MARKUP = "</div></script><script>document.title = 'ran'</script><img src=x>{{ 7 * 7 }}"
# A note that spells markup out, so that its clean text still has the brackets.
SPELT = "<svg/onload=alert(1)> \"'&< {{ 7 * 7 }}"
FILLER = "Filler.\n" * 80
TEXT = (
    f"\n😀 {SPELT} lisinopril 10 mg; leg and arm pain.\n{FILLER}Since then a dry cough, so codeine."
)


def mention(id, type, *fragments, score=0.9):
    spans = tuple((TEXT.index(words), TEXT.index(words) + len(words)) for words in fragments)
    return Entity(id, type, spans, score)


NOTE = Document(
    "../<b>1",
    TEXT,
    (
        mention("drug", "Drug", "lisinopril"),
        mention("strength", "Strength", "10 mg", score=0.4),
        mention("leg", "Reason", "leg", "pain"),
        mention("arm", "Reason", "arm pain"),
        mention("ade", "ADE", "dry cough"),
        mention("reason", "Reason", "dry cough"),
        mention("codeine", "Drug", "codeine"),
        mention("markup", "Form", SPELT),
    ),
    (
        Relation("Strength-Drug", "strength", "drug", 0.9),
        Relation("Reason-Drug", "leg", "drug", 0.6),
        Relation("ADE-Drug", "ade", "drug", 0.8),
        Relation("Reason-Drug", "reason", "codeine", 0.9),
    ),
)


def annotated(id, marked, *links, **meta):
    """`[words|Type|value]` marks a mention. A link is (head words, tail words, probability)."""
    text, entities = "", {}
    for plain, words, type, value in re.findall(r"([^[]*)(?:\[(.*?)\|(\w+)\|?(\w*)\])?", marked):
        text += plain
        if type:
            attributes = {"status" if type == "Drug" else "assertion": value} if value else {}
            spans = ((len(text), len(text) + len(words)),)
            entities[words] = Entity(words, type, spans, 0.99, attributes=attributes)
            text += words
    relations = (Relation(f"{entities[a].type}-{entities[b].type}", a, b, p) for a, b, p in links)
    return Document(id, text, tuple(entities.values()), tuple(relations), meta)


CLINIC = [
    annotated(
        "both",
        "Stopped [Coumadin|Drug|stopped] after [melena|ADE|present], and perhaps "
        f"[bruising|ADE|possible].\n{FILLER}Now on [apixaban|Drug|active] [5 mg|Strength] for "
        "[atrial fibrillation|Reason]. No [bleeding|ADE|absent].",
        ("melena", "Coumadin", 0.95),
        ("bruising", "Coumadin", 0.55),
        ("5 mg", "apixaban", 0.9),
        ("atrial fibrillation", "apixaban", 0.9),
        ("bleeding", "apixaban", 0.9),
        ward="7 East",
    ),
    annotated("well", "Well."),
    annotated(
        "family",
        "Her mother had [bleeding|ADE|other_person] on [warfarin|Drug|other]. Takes "
        "[nystatin|Drug|active]; call if [hives|ADE|hypothetical]. Allergic to "
        "[penicillin|Drug|allergy], which gave a [rash|ADE|present].",
        ("bleeding", "warfarin", 0.9),
        ("hives", "nystatin", 0.9),
        ("rash", "penicillin", 0.9),
    ),
    annotated("unlinked", "On [Lipitor|Drug|active]. Has drug-induced [myalgia|ADE|present]."),
    annotated(
        "bled",
        "Had [bleeding|ADE|present] on [Eliquis|Drug|active], but no [headache|ADE|absent].",
        ("bleeding", "Eliquis", 0.9),
        ("headache", "Eliquis", 0.9),
    ),
]
WINDOW = {"width": 1100, "height": 620}


@pytest.fixture(scope="module")
def tab():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser.new_page(viewport=WINDOW, offline=True)
        browser.close()


@pytest.fixture
def page(tab):
    """Any script error, policy violation or request for more than a page fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda r: re.fullmatch(r"file:.*\.html(#.*)?", r.url) or faults.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    if tab.viewport_size != WINDOW:
        tab.set_viewport_size(WINDOW)
    assert faults == []


@pytest.fixture
def visit(page, tmp_path):
    """Write some notes' pages, and open one."""

    def write_and_open(notes, name, schema=None, gold=None, **options):
        gold = gold and {note.id: note for note in gold}
        Output("html", schema, gold=gold, **options).write(notes, tmp_path / "review")
        page.goto((tmp_path / "review" / f"{name}.html").as_uri())
        return page

    return write_and_open


@pytest.fixture
def note_page(visit):
    return visit([NOTE], "note-1")


@pytest.fixture
def clinic(visit):
    return visit(CLINIC, "index")


def shown(page, selector):
    texts = page.locator(f"{selector}:visible").all_text_contents()
    return [" ".join(text.split()) for text in texts]


def labels(page):
    return page.locator(".tag").evaluate_all("tags => tags.map((tag) => tag.dataset.label)")


def listed(page):
    """The index's rows: the words of each drug, and of what is shown beside it."""
    return page.locator("tr.row").evaluate_all(
        "rows => rows.map((row) => [...row.querySelectorAll('a')].map((a) => a.text).join(': '))"
    )


def ids(page):
    return [title.removeprefix("Note ") for title in shown(page, "tbody th a")]


def field(page, name):
    return page.locator(f"[name='{name}']")


def is_on_screen(locator):
    """Whether it is in the window, with nothing over it."""
    return locator.evaluate(
        """(node) => {
          const [box] = node.getClientRects();
          return node.contains(document.elementFromPoint(box.x + 4, box.y + box.height / 2));
        }"""
    )


def go(page, key, title):
    page.keyboard.press(key)
    page.wait_for_url(lambda url: "open=" not in url and url.split("#")[0].endswith(title))


# A note's page


def test_text_stays_text(note_page):
    assert note_page.locator("#note").text_content() == TEXT
    assert note_page.title() == "Note ../<b>1 · medrel"
    assert shown(note_page, ".head .words") == [SPELT, "lisinopril", "arm pain", "codeine"]
    assert shown(note_page, "#saved") == []
    assert "may be denied" in shown(note_page, "footer")[0]
    policy = note_page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_ids_labels_and_searches_stay_text(visit):
    drug = Entity("1", "Drug", ((0, 7),), attributes={MARKUP: MARKUP, "status": MARKUP})
    page = visit([Document(MARKUP, "aspirin", (drug,), meta={MARKUP: MARKUP})], "index")
    field(page, "search").fill("<img")
    assert ids(page) == [MARKUP] and shown(page, ".kept b") == [MARKUP]
    assert shown(page, "#asked") == ["with “<img”"] and page.title() == "Findings · medrel"
    page.get_by_role("link", name="aspirin").click()
    assert shown(page, ".badge") == [f"{MARKUP}: {MARKUP}", f"status: {MARKUP}"]
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    "saved",
    [
        "<style>p {}</style><p>Meds:</p><p><b>[warfarin|Drug]</b>&nbsp;[5&#160;mg|Strength]</p>",
        r"{\rtf1{\fonttbl{\f0 Arial;}}\fs20 Meds:\par\b [warfarin|Drug]\b0  [5\~mg|Strength]}",
    ],
    ids=["html", "rtf"],
)
def test_markup_is_shown_as_its_text(visit, saved):
    note = annotated("n", saved)
    page = visit([note], "note-1")
    assert page.locator("#note").text_content().strip().splitlines() == ["Meds:", "warfarin 5 mg"]
    assert shown(page, "mark") == shown(page, ".words") == ["warfarin", "5 mg"]
    page.locator("#saved summary").click()
    assert page.locator("#saved div").inner_text() == note.text


def test_only_events_that_happened_are_drawn_as_such(visit):
    page = visit(CLINIC, "note-3")
    assert labels(page) == [
        *("ADE · other person", "Drug · other", "Drug · active"),
        *("ADE · hypothetical", "Drug · allergy", "ADE · present"),
    ]
    badges = ["other", "other person", "active", "hypothetical", "allergy", "present"]
    assert shown(page, ".row .badge") == badges
    assert "may be denied" not in shown(page, "footer")[0]
    filled = """(nodes) => nodes
        .filter((node) => getComputedStyle(node).backgroundColor !== "rgba(0, 0, 0, 0)")
        .map((node) => node.textContent)"""
    assert page.locator("mark").evaluate_all(filled) == ["nystatin", "penicillin", "rash"]
    go(page, "i", "index.html")
    assert shown(page, "#unasserted") == []
    assert page.locator("td a").evaluate_all(filled) == [
        *("melena", "bruising", "rash", "myalgia", "bleeding")
    ]
    assert shown(page, "#totals") == [
        "7 drug mentions · 5 adverse events · 4 events that did not happen"
    ]


def test_a_doubtful_attribute_says_so(visit):
    note = annotated("n", "On [Coumadin|Drug|active].")
    drug = replace(note.entities[0], attribute_scores={"status": 0.52})
    page = visit([replace(note, entities=(drug,))], "note-1")
    assert shown(page, ".badge") == ["active?"] and labels(page) == ["Drug · active?"]
    assert page.locator(".tag").get_attribute("title").endswith("status 0.52")
    assert shown(page, ".meaning")[0].startswith("warfarin · ")


def test_selecting_a_drug_shows_its_links_however_far(note_page):
    place = note_page.locator("mark", has_text="10 mg").bounding_box()
    note_page.locator("mark", has_text="lisinopril").click()
    assert note_page.locator("mark", has_text="10 mg").bounding_box() == place
    assert shown(note_page, "mark.related") == ["lisinopril", "10 mg", "leg", "pain", "dry cough"]
    assert note_page.locator("#lines path").count() == 3
    (context,) = shown(note_page, ".context")
    assert "lines below" in context and "Since then a dry cough, so" in context
    cough = note_page.locator("mark", has_text="dry cough")
    assert not is_on_screen(cough)
    note_page.locator(".row.selected .link button", has_text="dry cough").click()
    assert is_on_screen(cough)


def test_each_of_two_coinciding_mentions_can_be_selected(note_page):
    assert shown(note_page, "mark.overlap") == ["pain", "dry cough"]
    for drugs in (["lisinopril"], ["codeine"], []):
        note_page.locator("mark", has_text="dry cough").click()
        assert shown(note_page, ".row.selected .head .words") == drugs


def test_filters(note_page):
    note_page.locator("#threshold").fill("0.7")
    assert shown(note_page, ".link .words") == ["dry cough", "dry cough"]
    assert "10 mg" not in shown(note_page, "mark.on")
    note_page.get_by_role("checkbox", name="Reason").uncheck()
    assert shown(note_page, ".link .column") == ["ade"]
    assert shown(note_page, "mark.on") == [SPELT, "lisinopril", "dry cough", "codeine"]


def test_keyboard(note_page):
    for key in "jjjjk":
        note_page.keyboard.press(key)
    assert shown(note_page, "mark.selected") == ["arm", "pain"]
    note_page.keyboard.press("Escape")
    assert shown(note_page, "mark.selected") == []
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        note_page.keyboard.press(key)
    assert note_page.locator(":focus").get_attribute("title").startswith("ADE: dry cough")
    assert shown(note_page, "mark.related") == ["lisinopril", "dry cough"]


# The index


def test_two_drugs_are_searched_as_either_or_both(clinic):
    field(clinic, "search").fill("Warfarin, apixaban")
    assert ids(clinic) == ["both", "family", "bled"]
    assert shown(clinic, "#asked") == ["with either “Warfarin” or “apixaban”"]
    field(clinic, "match").select_option("all")
    assert ids(clinic) == ["both"] and shown(clinic, "#count") == ["1 of 5 notes"]
    assert shown(clinic, "#asked") == ["with both “Warfarin” and “apixaban”"]
    for search, found in {
        "melena or myalgia": ["both", "unlinked"],
        'east and "5 mg"': ["both"],
        '"fibrillation atrial"': [],
        "well": ["well"],
    }.items():
        field(clinic, "search").fill(search)
        assert ids(clinic) == found


def test_a_result_opens_at_its_mention(clinic):
    field(clinic, "search").fill("fibrillation")
    assert listed(clinic) == ["apixaban: bleeding: atrial fibrillation"]
    clinic.get_by_role("link", name="Note both").click()
    assert shown(clinic, "mark.selected") == ["atrial fibrillation"]
    assert is_on_screen(clinic.locator("mark.selected"))
    clinic.go_back()
    clinic.get_by_role("link", name="bleeding").click()
    assert shown(clinic, "mark.selected") == ["bleeding"]
    assert shown(clinic, ".row.selected .head .words") == ["apixaban"]


def test_an_event_without_a_link_is_found(clinic):
    for name in ("search", "event"):
        field(clinic, name).fill("myalgia")
        assert shown(clinic, "tr.row td")[:3] == ["no drug linked", "", "myalgia present 0.99"]
        clinic.get_by_role("button", name="Clear filters").click()
        assert len(ids(clinic)) == 5


def test_each_event_is_filtered_and_shown_with_its_drug(clinic):
    field(clinic, "with").select_option(label="an adverse event")
    others = ["penicillin: rash", "myalgia", "Eliquis: bleeding"]
    assert listed(clinic) == ["Coumadin: melena: bruising", *others]
    field(clinic, "probability").fill("0.9")
    assert listed(clinic) == ["Coumadin: melena", *others]
    field(clinic, "event").fill("bruising")
    assert listed(clinic) == []
    field(clinic, "with").select_option("")
    field(clinic, "event").fill("bleed")
    assert ids(clinic) == ["both", "family", "bled"]
    # The last note has a denied event and a bleed, but no denied bleed.
    field(clinic, "attribute.assertion").select_option("absent")
    assert listed(clinic) == ["apixaban: bleeding: atrial fibrillation"]


def test_ingredient_and_status_hold_of_the_same_mention(clinic):
    for name, drugs in {
        "statin": ["Lipitor"],
        "eliquis; Penicillin": ["apixaban", "penicillin", "Eliquis"],
        "warfarin": ["Coumadin", "warfarin"],
    }.items():
        field(clinic, "ingredient").fill(name)
        assert [row.split(":")[0] for row in listed(clinic)] == drugs
    field(clinic, "attribute.status").select_option("active")
    assert listed(clinic) == []
    field(clinic, "attribute.status").select_option("stopped")
    assert listed(clinic) == ["Coumadin: melena: bruising"]


def test_filters_last_from_note_to_note_and_back(clinic):
    field(clinic, "search").fill("bleeding")
    field(clinic, "probability").fill("0.6")
    clinic.get_by_role("link", name="Note both").click()
    assert "bruising" not in shown(clinic, ".link .words")
    clinic.get_by_role("checkbox", name="Drug").uncheck()
    go(clinic, "n", "note-3.html")
    assert shown(clinic, "#position") == ["Result 2 of 3"]
    assert shown(clinic, "mark.selected") == ["bleeding"]
    assert not clinic.get_by_role("checkbox", name="Drug").is_checked()
    go(clinic, "n", "note-5.html")
    assert shown(clinic, "nav a") == ["← Previous", "Index"]
    go(clinic, "p", "note-3.html")
    go(clinic, "i", "index.html")
    assert field(clinic, "search").input_value() == "bleeding"
    assert shown(clinic, "#shown-threshold") == ["0.60"]
    assert ids(clinic) == ["both", "family", "bled"] and shown(clinic, ":focus") == ["Note family"]


def test_a_long_index_has_pages_and_notes_follow_all_its_results(page, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "BATCH_SIZE", 40)
    drugs = ("aspirin", "heparin")
    notes = [annotated(f"n{n}", f"On [{drugs[n % 2]}|Drug|active].") for n in range(110)]
    write_documents(notes, tmp_path / "notes.jsonl", "jsonl")
    main(["convert", str(tmp_path / "notes.jsonl"), "--out", str(tmp_path / "r"), "--to", "html"])
    page.goto((tmp_path / "r" / "index.html").as_uri())
    assert len(ids(page)) == 50
    page.get_by_role("button", name="Next").click()
    assert ids(page)[0] == "n50"
    field(page, "ingredient").fill("heparin")
    assert shown(page, "#count") == ["55 of 110 notes"]
    page.get_by_role("link", name="Note n59").click()
    # As after twenty presses: at the last result that the address names.
    last = page.url.replace("note-60", "note-100").replace("result=29", "result=49")
    page.goto(last)
    go(page, "n", "note-102.html")
    assert shown(page, "#position") == ["Result 51 of 55"]
    go(page, "i", "index.html")
    assert ids(page) == ["n101", "n103", "n105", "n107", "n109"]


def test_a_long_list_of_drugs_is_folded_but_no_event_is(visit):
    drugs = " ".join(f"[drug{n}|Drug|active]" for n in range(9))
    note = annotated("n", f"{drugs} [DRUG0|Drug|active] [rash|ADE]", ("rash", "drug8", 0.9))
    page = visit([note], "index")
    assert listed(page) == ["drug8: rash", "drug0", "drug1", "drug2"]
    assert shown(page, "tr.row td:first-child")[1] == "drug0 ×2"
    page.get_by_role("button", name="Show 5 more").click()
    assert len(listed(page)) == 9


def test_no_stop_or_allergy_is_folded(visit):
    statuses = ["active"] * 6 + ["stopped"] * 4 + ["allergy"]
    drugs = " ".join(f"[drug{n}|Drug|{status}]" for n, status in enumerate(statuses))
    page = visit([annotated("n", drugs)], "index")
    assert listed(page) == [f"drug{n}" for n in range(6, 11)]


def test_roles_and_not_names_say_what_is_a_drug_or_an_event(visit):
    causes = RelationType("Agent-Sign", (("Agent", "Sign"),), "harm", "ade")
    schema = Schema("inferred", ("Agent", "Sign", "ADE"), (causes,), "Sign", drug="Agent")
    marked = "[Coumadin|Agent] gave [melena|Sign]. Also [gout|Sign], and drinks [lemonade|ADE]."
    note = annotated("n", marked, ("Coumadin", "melena", 0.9))
    melena = replace(note.entities[1], attributes={"Grade": "3"})
    note = replace(note, entities=(note.entities[0], melena, *note.entities[2:]))
    page = visit([note], "index", schema.extended(Schema.infer([note])))
    assert listed(page) == ["Coumadin: melena", "gout"]
    field(page, "ingredient").fill("warfarin")
    field(page, "event").fill("melena")
    field(page, "attribute.Grade").select_option("3")
    page.get_by_role("link", name="Note n").click()
    assert shown(page, "mark.drug") == ["Coumadin"] and "Sign · Grade: 3" in labels(page)


def test_a_severity_is_shown_beside_its_event(visit):
    note = annotated("n", "[Mild|Severity] [rash|ADE] on [aspirin|Drug].")
    links = Relation("severity_type", "Mild", "rash"), Relation("adverse", "rash", "aspirin")
    page = visit([replace(note, relations=links)], "index", MADE, anchor="ADE")
    assert listed(page) == ["aspirin: rash (Mild)"]
    assert page.get_by_text("may be denied or hypothetical").is_visible()


def test_a_vocabulary_gives_the_index_local_names(visit, tmp_path):
    (tmp_path / "names.csv").write_text("name,ingredient\nthinnex,warfarin\n")
    page = visit(
        [annotated("n", "On [Thinnex|Drug].")], "index", vocabulary=[tmp_path / "names.csv"]
    )
    field(page, "ingredient").fill("warfarin")
    assert listed(page) == ["Thinnex"]


def test_no_notes(visit):
    assert shown(visit([], "index", CLINICAL), "#count") == ["0 notes"]


# Against gold


def test_gold_marks_missed_and_spurious_links(visit, caplog):
    extra = mention("when", "Time", "Since then")
    relations = (*NOTE.relations[1:], Relation("Onset", "when", "ade"))
    gold = replace(NOTE, entities=(*NOTE.entities, extra), relations=relations)
    others = [Document("2", "same"), Document("3", "ours")]
    page = visit([NOTE, *others], "index", N2C2, [gold, Document("3", "theirs")])
    assert "no gold note has the same id: 1" in caplog.text and "text differs: 1" in caplog.text
    assert shown(page, ".tally") == [
        "Mentions: 1 missed · Links: 1 missed, 1 spurious",
        "Not compared: no gold note has the same id",
        "Not compared: the gold note's text differs",
    ]
    page.locator("tbody th a").first.click()
    assert shown(page, ".tally")[1] == "Links 3 correct 1 missed 1 spurious"
    page.get_by_label("Errors only").check()
    assert shown(page, ".link .value") == ["10 mg spurious link", "dry cough", "Since then missed"]
    page.get_by_role("link", name="Next").click()
    assert shown(page, "#gold") == ["Not compared: no gold note has the same id"]


def test_gold_marks_missed_and_wrong_mentions(visit):
    ours = annotated("n", "[Apple|Drug|active], heparin, [aspirin|Drug|active], [iron|Drug|past]")
    gold = annotated("n", "Apple, [heparin|Drug|active], [aspirin|Drug|stopped], [iron|Drug|past]")
    right = annotated("right", "[iron|Drug|past]")
    page = visit([ours, right], "index", CLINICAL, [gold, right])
    page.get_by_label("Errors only").check()
    assert ids(page) == ["n"] and listed(page) == ["Apple", "heparin", "aspirin"]
    assert shown(page, "tr.row .error") == ["spurious", "missed", "gold: stopped"]
    assert shown(page, "#totals")[0].startswith("2 drug mentions")
    page.get_by_role("link", name="Note n").click()
    assert labels(page) == [
        *("Drug · active · spurious", "Drug · active · missed"),
        *("Drug · active · gold: stopped", "Drug · past"),
    ]
    assert shown(page, "mark.spurious") == ["Apple"] and shown(page, "mark.missed") == ["heparin"]
    page.get_by_label("Errors only").check()
    assert shown(page, ".head .words") == ["Apple", "heparin", "aspirin"]


# Small windows

BROKEN_WORDS = """() => {
  const broken = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    for (const word of node.parentElement.checkVisibility() ? node.data.matchAll(/\\w+/g) : []) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      const isOutside = boxes.some((box) => box.right > innerWidth);
      if (isOutside || new Set(boxes.map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
NOTE_LINES_IN_VIEW = """() => {
  const note = document.querySelector("#note");
  const x = note.getBoundingClientRect().left + 60;
  let lines = 0;
  for (let y = 16; y < innerHeight; y += 32) {
    lines += note.contains(document.elementFromPoint(x, y));
  }
  return lines;
}"""
STRANDED_LABELS = """() => [...document.querySelectorAll("mark + .tag")]
  .filter((tag) => tag.getClientRects()[0].top > tag.previousSibling.getBoundingClientRect().bottom)
  .map((tag) => tag.title)"""
# Zooming to 200% halves the window in CSS pixels: these are 1280, 1366 and 1920 pixels wide.
ZOOMED = [(640, 300), (683, 330), (960, 470)]
WINDOWS = [(641, 800), (739, 800), (740, 800), (761, 800), (820, 800), (1280, 300), (320, 568)]


def test_small_and_zoomed_windows_stay_readable(visit):
    ours = annotated(
        "progress-2026-000123",
        f"{FILLER}[Hydrochlorothiazide|Drug|not_taken] [25 mg|Strength] [one|Dosage] [tablet|Form] "
        "[orally|Route] [daily|Frequency] [indefinitely|Duration] for [hypertension|Reason] gave "
        f"[thrombocytopenia|ADE|hypothetical] and [photosensitivity|ADE|present].\n{FILLER}",
        ("thrombocytopenia", "Hydrochlorothiazide", 0.9),
        ("photosensitivity", "Hydrochlorothiazide", 0.9),
        ("hypertension", "Hydrochlorothiazide", 0.9),
        person_id="0012345678",
        note_date="2026-03-04",
        department="Gastroenterology and hepatology",
    )
    page = visit([ours], "index", gold=[replace(ours, relations=ours.relations[2:])])

    def in_each_window():
        for width, height in ZOOMED + WINDOWS:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(BROKEN_WORDS) == [], (width, height)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            yield width, height

    assert len(list(in_each_window())) == 10
    page.get_by_role("link", name="photosensitivity").click()
    for width, height in in_each_window():
        page.reload()
        assert is_on_screen(page.locator("mark.selected")), (width, height)
        assert is_on_screen(page.locator(".row.selected .head .words")), (width, height)
        assert page.evaluate(NOTE_LINES_IN_VIEW) * 32 >= 0.6 * height, (width, height)
        assert page.evaluate(STRANDED_LABELS) == [], (width, height)
        assert page.locator("#note").bounding_box()["width"] >= min(width, 440)


def test_inline_in_a_notebook(page, tmp_path):
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{inline_html(NOTE)}", "utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    assert page.locator("iframe").get_attribute("sandbox") == "allow-scripts"
    frame = page.frame_locator("iframe")
    frame.locator(".head", has_text="codeine").click()
    assert shown(frame, "mark.related") == ["dry cough", "codeine"]
    assert page.title() == ""
