"""The review page, in a real browser."""

import shutil
from dataclasses import replace

import pytest

from medrel import Document, Entity, Relation
from medrel.cli import main
from medrel.formats import write_documents
from medrel.outputs.review import inline_html
from medrel.outputs.writers import write_output
from medrel.schema import N2C2

MARKUP = "</div></script><script>document.title = 'ran'</script><img src=x>{{ 7 * 7 }}"
TEXT = (
    f"\n😀 {MARKUP} lisinopril 10 mg; leg and arm pain.\n"
    + "Filler.\n" * 80
    + "Since then a dry cough, so codeine."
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
        mention("markup", "Form", MARKUP),
    ),
    (
        Relation("Strength-Drug", "strength", "drug", 0.9),
        Relation("Reason-Drug", "leg", "drug", 0.6),
        Relation("ADE-Drug", "ade", "drug", 0.8),
        Relation("Reason-Drug", "reason", "codeine", 0.9),
    ),
)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1100, "height": 600}, offline=True)


@pytest.fixture
def page(tab):
    """Any script error, policy violation or request for more than a page fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.endswith(".html") or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture
def note_page(page, tmp_path):
    write_output([NOTE], tmp_path / "review", "html")
    page.goto((tmp_path / "review" / "note-1.html").as_uri())
    return page


def shown(page, selector):
    return page.locator(f"{selector}:visible").all_text_contents()


def is_on_screen(locator):
    return 0 < locator.bounding_box()["y"] < 600


def test_text_stays_text(note_page):
    assert note_page.locator("#note").text_content() == TEXT
    assert note_page.title() == "Note ../<b>1 · medrel"
    assert shown(note_page, ".head .words") == [MARKUP, "lisinopril", "arm pain", "codeine"]
    policy = note_page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_selecting_a_drug_shows_its_links_however_far(note_page):
    note_page.locator("mark", has_text="lisinopril").click()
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
    assert shown(note_page, "mark.on") == [MARKUP, "lisinopril", "dry cough", "codeine"]


def test_keyboard(note_page):
    for key in "jjjjk":
        note_page.keyboard.press(key)
    assert shown(note_page, "mark.selected") == ["arm ", "pain"]
    note_page.keyboard.press("Escape")
    assert shown(note_page, "mark.selected") == []
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        note_page.keyboard.press(key)
    assert note_page.locator(":focus").get_attribute("title").startswith("ADE: dry cough")
    assert shown(note_page, "mark.related") == ["lisinopril", "dry cough"]


def test_gold_marks_missed_and_spurious_relations(page, tmp_path, caplog):
    extra = mention("when", "Time", "Since then")
    relations = (*NOTE.relations[1:], Relation("Onset", "when", "ade"))
    gold = replace(NOTE, entities=(*NOTE.entities, extra), relations=relations)
    others = [Document("2", "same"), Document("3", "ours")]
    write_output([NOTE, *others], tmp_path / "r", "html", N2C2, [gold, Document("3", "theirs")])
    assert "no gold note has the same id: 1" in caplog.text and "text differs: 1" in caplog.text
    page.goto((tmp_path / "r" / "index.html").as_uri())
    page.get_by_label("Errors only").check()
    assert shown(page, "tbody td")[-2:] == ["1", "1"]
    page.locator("tbody a").click()
    assert shown(page, "#gold .status") == ["3 correct", "1 missed", "1 spurious"]
    assert shown(page, ".link.spurious > button .words") == ["10 mg"]
    assert shown(page, ".link.missed > button .words") == shown(page, "mark.missed")
    page.get_by_label("Errors only").check()
    assert shown(page, ".link .words") == ["10 mg", "dry cough", "Since then"]
    page.get_by_role("link", name="Next").click()
    assert shown(page, "#gold") == ["Not compared: no gold note has the same id"]


def test_the_index_pages_searches_and_filters(page, tmp_path):
    documents = [*(Document(f"n{number}", "Well.") for number in range(204)), NOTE]
    write_documents(documents, tmp_path / "notes.jsonl", "jsonl")
    main(["convert", str(tmp_path / "notes.jsonl"), "--out", str(tmp_path / "r"), "--to", "html"])
    page.goto((tmp_path / "r" / "index.html").as_uri())
    assert page.locator("tbody tr").count() == 100
    page.get_by_role("button", name="Next").click()
    assert shown(page, "tbody a")[0] == "n100"
    page.get_by_label("Search").fill("COUGH lisin")
    assert shown(page, "tbody a") == [NOTE.id]
    page.get_by_label("Search").fill("")
    page.locator("#column").select_option("ade")
    assert shown(page, "#count") == ["1 of 205"]
    page.locator("#threshold").fill("0.85")
    assert shown(page, "#count") == ["0 of 205"]


def test_inline_in_a_notebook(page):
    page.goto("about:blank")
    page.set_content(inline_html(NOTE))
    assert page.locator("iframe").get_attribute("sandbox") == "allow-scripts"
    frame = page.frame_locator("iframe")
    frame.locator(".head", has_text="codeine").click()
    assert shown(frame, "mark.related") == ["dry cough", "codeine"]
    assert page.title() == ""
