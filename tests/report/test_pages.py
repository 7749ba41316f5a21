import base64
import io
import json
import os
import re
import shutil

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright

from hf_visual_logits import Storyteller
from hf_visual_logits.decoding.record import Candidate, Step
from hf_visual_logits.report.storyboard import storyboard_page
from hf_visual_logits.report.tally import wilson_interval
from hf_visual_logits.report.words import words_of
from hf_visual_logits.telling.story import Sentence, Story
from tests import tiny

MARKUP = '<img src=x onerror="document.title=1"></script>'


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


def step(text, source=None):
    return Step(1, text, 0, (0.8, 0.2), (Candidate(1, text, 0.25, 1.5, 0.75, 0.4, 0.0, source),))


def test_words_keep_their_steps_through_the_change_to_prose():
    steps = tuple(map(step, [" ,", " i", " did", " n", "'t", " see", " [", "male", "]", " snork", "el", " ."]))
    words = words_of(Sentence("I see, I didn't see Bob snorkel.", 0, None, steps))
    chosen = [(word.text, word.step.text) for word in words if word.step]
    assert chosen == [("I", " i"), ("didn't", " did"), ("see", " see"), ("snorkel", " snork")]


def test_five_photos_come_to_under_1_mb_and_lose_their_exif(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Secret place"
    Image.frombytes("RGB", (900, 900), os.urandom(3 * 900 * 900)).save(tmp_path / "a.jpg", exif=exif)
    page = storyboard_page({"Day": Story("", (), True, (tmp_path / "a.jpg",) * 5, {})})
    copy = base64.b64decode(re.search(r'base64,([^"]+)', page)[1])
    assert len(page.encode()) < 10**6 and str(tmp_path) not in page
    assert b"Secret" not in copy and not Image.open(io.BytesIO(copy)).getexif()


def test_a_notebook_shows_the_storyboard(model, tokenizer, scorer):
    story = Storyteller(model, tokenizer, scorer=scorer, lexicon=tiny.WORDS, bonus=9, cues=False).tell(tiny.album(2))
    view = story._repr_html_()
    assert view.count("<figure>") == 2 and "<html" not in view
    assert re.search(r'class="own"[^>]*>cherry', view, re.IGNORECASE)


@pytest.mark.slow
def test_a_reader_opens_a_word_and_markup_stays_text(visit, tmp_path):
    tiny.photo("grass").save(photo := tmp_path / "<b>&.png")
    steps = (step("We"), step(" saw"), step(" grass", 0), step(" and"), step(" lemons", 1), step("."))
    first = Sentence("We saw grass and lemons.", 0, photo, steps)
    story = Story("", (first, Sentence(MARKUP, 1, photo)), False, (photo, photo), {})
    (tmp_path / "page.html").write_text(storyboard_page({MARKUP: story}), "utf-8")
    page = visit(tmp_path / "page.html")

    assert page.locator(".sentence").all_inner_texts() == [first.text, MARKUP]
    assert page.title() == MARKUP and page.locator("img").count() == 2
    expect(page.get_by_text("<b>&.png").first).to_be_visible()
    expect(page.get_by_text("cut short")).to_be_visible()
    expect(page.locator("button.own")).to_have_css("text-decoration-style", "solid")
    expect(page.locator("button.other")).to_have_css("text-decoration-style", "dotted")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("button", name="grass").click()
    assert page.get_by_role("dialog").locator(".chosen").inner_text().split() == [
        "grass",
        "25.0%",
        "+1.5",
        "0.75",
        "0.40",
    ]
    assert page.get_by_role("dialog").locator("li").last.inner_text().split() == ["photo", "2", "0.20"]
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.fixture
def two_files(tmp_path):
    for name, story in (("ours", f"We DIDN'T stop. {MARKUP}"), ("theirs", "  we went home .")):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps({"id": id, "story": story}) for id in "abc"))
    return tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return path


@pytest.mark.slow
def test_judging_by_keyboard_survives_a_reload_and_is_tallied(visit, command, albums_file, two_files, tmp_path):
    assert command("compare", "--albums", albums_file, *two_files, "--html", tmp_path / "judge.html")[0] == 0
    assert "theirs" not in (tmp_path / "judge.html").read_text()
    page, sides = visit(tmp_path / "judge.html"), []
    for _ in range(3):
        stories = page.locator(".album:visible .stories p").all_inner_texts()
        sides.append(theirs := stories.index("We went home."))
        assert stories[1 - theirs].startswith("We didn't stop. < img")
        page.keyboard.press(str(2 - theirs))
        page.reload()
        for key in (str(1 + theirs), "3", "n"):
            page.keyboard.press(key)
    assert set(sides) == {0, 1} and page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.get_by_role("status")).to_contain_text("all judged")
    first = save(page, tmp_path / "first.json")

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Start as a new judge").click()
    page.locator(".album:visible fieldset").first.get_by_text("Tie").click()
    second = save(page, tmp_path / "second.json")

    result = json.loads(command("compare", "--tally", first, second, "--json")[1])
    shares = {name: [row["win"], row["tie"], row["loss"]] for name, row in result["questions"].items()}
    assert shares == {"relevance": [75, 25, 0], "expressiveness": [0, 0, 100], "concreteness": [0, 100, 0]}
    assert "75.0 (" in command("compare", "--tally", first, second)[1]
    assert "one judge's" in command("compare", "--tally", first, first)[2]
    assert "not the answers" in command("compare", "--tally", albums_file)[2]


@pytest.mark.slow
def test_the_turing_test_pairs_a_story_with_a_reference(visit, command, albums_file, two_files, tmp_path):
    command("compare", "--albums", albums_file, two_files[1], "--turing", "--html", tmp_path / "judge.html")
    page = visit(tmp_path / "judge.html")
    stories = page.locator(".album:visible .stories p").all_inner_texts()
    page.keyboard.press(str(1 + stories.index("We saw a cherry. We saw a grass.")))
    result = json.loads(command("compare", "--tally", save(page, tmp_path / "a.json"), "--json")[1])
    assert (result["second"], result["questions"]["human"]["loss"]) == ("human", 100)


def test_wilsons_interval_for_5_in_10():
    assert wilson_interval(0.5, 10) == pytest.approx([23.66, 76.34], abs=0.01)
