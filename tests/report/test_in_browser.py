"""The pages as a reader meets them, 360 pixels wide. They are in one module so that they share one browser."""

import json
import os
import shutil
from math import log

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_visual_logits.formats.steps import Candidate, Step
from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.report.export import export
from hf_visual_logits.report.storyboard import storyboard_page
from tests import tiny

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1"></script>'
PROSE = f"Ada's charity organization met at one location 🎂👩‍👧.\n\nनमस्ते दोस्तों! See https://example.org/a?b=1. {MARKUP}"
LONG_WORD = "Donaudampfschifffahrtsgesellschaftskapitänsmütze"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("put chromium on the PATH, or name it in CHROMIUM")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:

        def open_page(path):
            page = context.new_page()
            page.goto(path.as_uri())
            return page

        yield open_page


def fits(locator):
    return locator.evaluate("box => box.scrollWidth <= box.clientWidth && box.getBoundingClientRect().right <= 360")


def step(text, source=None):
    return Step(1, text, 0, (0.8, 0.2), (Candidate(1, text, 0.25, 1.5, 0.75, 0.4, 0.0, source),))


@pytest.fixture
def story(tmp_path):
    tiny.photo("grass").save(photo := tmp_path / "<b>&.png")
    choices = [(" lem", 0.1, 2.0, 0.6, 1), (" we", 0.3, 0.0, 0.3, None), ("y", 0.05, 0.0, 0.05, None)]
    choices.append((",", 0.05, 0.0, 0.05, None))
    candidates = tuple(
        Candidate(token, text, probability, bonus, None, None, log(share) - 3, source)
        for token, (text, probability, bonus, share, source) in enumerate(choices)
    )
    lemons = Step(0, " lem", 0, (0.8, 0.2), candidates)
    steps = (
        step("We"),
        step(" saw"),
        step(" grass", 0),
        step(" and"),
        lemons,
        step("ons"),
        step(", "),
        step(LONG_WORD),
    )
    sentences = (Sentence(f"We saw grass and lemons, {LONG_WORD}.", 0, photo, steps), Sentence(MARKUP, 1, photo))
    return Story("", sentences, False, (photo, photo), {}, MARKUP, ("a lawn", "a bowl of lemons"), (MARKUP, None))


@pytest.fixture
def storyboard(story, visit, tmp_path):
    (tmp_path / "page.html").write_text(storyboard_page({story.title: story}), "utf-8")
    return visit(tmp_path / "page.html")


def test_the_storyboard_shows_each_scene_and_markup_stays_text(storyboard, story):
    page = storyboard
    assert page.locator(".sentence").all_inner_texts() == [sentence.text for sentence in story.sentences]
    assert page.locator(".scene").all_inner_texts() == [f"Your note: {MARKUP}", "Seen as: a bowl of lemons"]
    assert page.title() == MARKUP and page.locator("img").count() == 2
    expect(page.get_by_text("<b>&.png").first).to_be_visible()
    expect(page.get_by_text("cut short")).to_be_visible()
    expect(page.locator("button.own")).to_have_css("text-decoration-style", "solid")
    expect(page.locator("button.other")).to_have_css("text-decoration-style", "dotted")


def test_an_opened_word_names_its_photo_and_shows_whole_words_with_totals(storyboard):
    storyboard.get_by_role("button", name="lemons").click()
    panel = storyboard.get_by_role("dialog")
    expect(panel.locator(".source")).to_have_text("It comes from photo 2. That photo was seen as “a bowl of lemons”.")
    expect(panel.locator(".reason")).to_contain_text("preferred “we”. This word was nudged ahead.")
    assert [row.strip().split("\t") for row in panel.locator("tr").all_inner_texts()] == [
        ["Word, or its start", "Model alone", "Nudge", "Total"],
        ["lemons", "10%", "+2.0", "60%"],
        ["we", "30%", "–", "30%"],
        ["andy", "5%", "–", "5%"],
        ["(a comma)", "5%", "–", "5%"],
    ]
    assert panel.locator(".note b").all_inner_texts() == ["Model alone.", "Nudge.", "Total."]
    assert "counted like this" not in panel.inner_text()
    storyboard.keyboard.press("Escape")
    expect(storyboard.get_by_role("dialog")).to_have_count(0)


def test_the_fullest_panel_fits_a_phone_and_says_whose_the_weights_are(storyboard):
    storyboard.get_by_role("button", name=LONG_WORD).click()
    panel = storyboard.get_by_role("dialog")
    assert panel.locator(".chosen").inner_text().split() == [LONG_WORD, "25%", "+1.5", "75%", "0.40", "100%"]
    expect(panel).to_contain_text("in this sentence, the photos counted like this: photo 1 for 80%, photo 2 for 20%.")
    assert fits(panel) and fits(storyboard.locator("html"))


def test_a_mark_stays_on_its_words_line_at_any_width(storyboard):
    parted_at = storyboard.locator("button.other").evaluate("""word => {
        const comma = new Range();
        comma.setStart(word.nextSibling, 0);
        comma.setEnd(word.nextSibling, 1);
        return Array.from({ length: 200 }, (_, at) => 120 + at).filter((width) => {
            word.closest(".sentence").style.width = `${width}px`;
            return comma.getBoundingClientRect().left < word.getBoundingClientRect().right - 1;
        });
    }""")
    assert parted_at == []


def test_an_exported_page_fits_a_phone_and_markup_stays_text(story, visit, tmp_path):
    export(story, tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("h1, figcaption").all_inner_texts() == [MARKUP, story.sentences[0].text, MARKUP]
    assert page.locator("img").count() == 2 and fits(page.locator("html"))


@pytest.fixture
def two_files(tmp_path):
    for name, story in (("ours", PROSE), ("theirs", "  we did n't go home .")):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps({"id": id, "story": story}) for id in "abc"))
    return tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"


@pytest.fixture
def study(command, albums_file, two_files, tmp_path):
    assert command("compare", "--albums", albums_file, *two_files, "--html", tmp_path / "judge.html")[0] == 0
    return tmp_path / "judge.html"


def shown(page):
    return page.locator(".album:visible .stories p").all_inner_texts()


def given(page):
    return page.locator('[aria-pressed="true"]').evaluate_all("buttons => buttons.map((button) => button.value)")


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return path


def test_prose_is_shown_exactly_as_written_and_only_vist_form_is_converted(visit, study):
    page = visit(study)
    assert sorted(shown(page)) == [PROSE, "We didn't go home."]
    assert fits(page.locator("html")) and "theirs" not in study.read_text("utf-8")


def test_judging_by_keyboard_survives_a_reload_and_is_tallied(visit, command, study, tmp_path):
    page, sides = visit(study), []
    for _ in range(3):
        sides.append(ours := shown(page).index(PROSE))
        page.keyboard.press(str(1 + ours))
        page.reload()
        page.keyboard.type(f"{2 - ours}3")
    assert set(sides) == {0, 1}
    expect(page.get_by_role("status")).to_contain_text("all judged")
    answers = save(page, tmp_path / "answers.json")
    result = json.loads(command("compare", "--tally", answers, "--json")[1])
    counts = {name: list(row["counts"].values()) for name, row in result["questions"].items()}
    assert counts == {"relevance": [3, 0, 0], "expressiveness": [0, 0, 3], "concreteness": [0, 3, 0]}
    assert (result["judges"], result["notes"]) == (1, [])


def test_no_stray_key_changes_an_answer(visit, study):
    page = visit(study)
    for question in page.locator(".album:visible fieldset").all():
        question.get_by_text("Story 2").click()
    for key in ("ArrowDown", "Space", "ArrowRight", "Enter", "1"):
        page.keyboard.press(key)
    assert given(page) == ["2"] * 3
    expect(page.get_by_role("status")).to_contain_text("Album 2 of 3")

    for key in ("3", "ArrowDown", "Space", *"33333", "1", "Space"):
        page.keyboard.press(key)
    assert given(page) == ["2"] * 3 + ["tie"] * 6
    expect(page.get_by_role("alert")).to_contain_text("last question")

    page.keyboard.press("Tab")
    page.keyboard.press("1")
    assert given(page)[6:] == ["1", "tie", "tie"]


def test_two_tabs_keep_each_others_answers(visit, study):
    first, second = visit(study), visit(study)
    first.keyboard.type("111")
    expect(second.get_by_role("status")).to_contain_text("Album 1 of 3 · 1 judged")
    second.keyboard.type("nn2")
    expect(first.locator('[aria-pressed="true"]')).to_have_count(4)
    first.keyboard.type("3")
    assert given(visit(study)) == ["1", "1", "1", "tie", "2"]


def test_an_empty_set_is_not_saved_and_an_unfinished_one_is_no_judge(visit, command, study, tmp_path):
    page, downloads, questions = visit(study), [], []
    page.on("download", lambda download: downloads.append(download.suggested_filename))
    page.keyboard.press("s")
    expect(page.get_by_role("alert")).to_contain_text("nothing to save")
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.keyboard.type("1111s")
    page.on("dialog", lambda dialog: dialog.accept())
    _, table, notes = command("compare", "--tally", save(page, tmp_path / "a.json"))
    assert questions == ["You have not finished 2 of the 3 albums. Save anyway?"]
    assert len(downloads) == 1 and downloads[0].endswith("-unfinished.json")
    assert "judges: 0, and 1 who did not finish" in table and "4 of 9 answers" in notes

    page.get_by_text("Start as a new judge").click()
    assert given(page) == []


def test_placeholders_do_not_give_the_human_away(visit, command, albums_file, two_files, tmp_path):
    rows = [json.loads(line) for line in albums_file.read_text().splitlines()[:2]]
    rows[0]["references"] = [*["[male] ran ."] * 9, "we ran ."]
    rows[1]["references"] = ["we met . [male] left .", "we met . he left ."]
    albums_file.write_text(json.dumps(rows))
    command("compare", "--albums", albums_file, two_files[1], "--turing", "--html", tmp_path / "judge.html")
    page = visit(tmp_path / "judge.html")
    for human in ("We ran.", "We met. He left."):
        page.keyboard.press(str(1 + shown(page).index(human)))
    result = json.loads(command("compare", "--tally", save(page, tmp_path / "a.json"), "--json")[1])
    assert (result["second"], result["judges"], result["questions"]["human"]["loss"]) == ("human", 1, 100)
