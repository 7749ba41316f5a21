"""The studio as a person meets it, 360 pixels wide. The tests share one browser."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from hf_visual_logits.studio.app import Studio

pytestmark = pytest.mark.slow

PATIENCE = 90_000  # milliseconds, for a busy machine
MARKUP = '<img src=x onerror="document.title=1"> ${1+1} {{x}}'


@pytest.fixture
def address(teller):
    with Studio(teller, photos=3) as studio:
        yield studio.launch(port=0)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("put chromium on the PATH, or name it in CHROMIUM")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        flags += ["--disable-gpu", "--disable-software-rasterizer", "--process-per-site"]  # for less work
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
    expect.set_options(timeout=None)


@pytest.fixture(scope="module")
def context(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def visit(context):
    """Every test also checks that no script fails, and that nothing is asked of another host."""
    faults = []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: address in sent.url or faults.append(sent.url))
        page.goto(address)
        expect(page.locator("body")).not_to_have_attribute("data-stage", "loading")
        return page

    yield open_tab
    for page in context.pages:
        page.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def text(page, number):
    return page.get_by_label(f"Text of photo {number}")


def choose(page, name, files):
    with page.expect_file_chooser() as chooser:
        button(page, name).press("Enter")
    chooser.value.set_files(files)


def download(page, name, folder):
    with page.expect_download() as started:
        button(page, f"Download the {name}").press("Enter")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def fits(page):
    return page.evaluate("[...document.querySelectorAll('body *')].every(e => e.getBoundingClientRect().right <= 360)")


def drop(page, path):
    """As the system's file manager does it, so that a folder can be read."""
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    tools = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 200, "data": data})


def chapter(page, number):
    return page.get_by_label(f"Name of the chapter that begins at photo {number}")


def open_from_the_list(page, title):
    button(page, f"Open {title}").press("Enter")
    expect(page.get_by_label("Title")).to_have_value(title)


def test_a_folder_becomes_a_corrected_pdf_by_keyboard(visit, address, photos, tmp_path):
    (photos / "4-cut.jpg").write_bytes(b"not a photo")
    (photos / "film.mp4").write_bytes(b"not a photo")
    page = visit(address)
    choose(page, "Choose a folder", photos)
    notices = ["Left out trip/4-cut.jpg: not an image", "Picked 3 of 4 photos"]
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text(notices)
    first, second, third = page.locator(".card .name").all_text_contents()
    button(page, "Move photo 1 later").press("Enter")
    expect(button(page, "Move photo 2 later")).to_be_focused()
    button(page, "Remove photo 3").press("Enter")
    expect(button(page, "Remove photo 2")).to_be_focused()
    expect(page.locator(".card .name")).to_have_text([second, first])
    page.get_by_text("Other photos (2)").press("Enter")
    button(page, f"Add {third}").press("Enter")
    expect(page.locator(".card img")).to_have_count(3)
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 32)
    assert fits(page)

    page.get_by_label("Who is in the photos?").fill("Ada")
    button(page, "Tell the story").press("Enter")
    expect(button(page, "Tell it all again")).to_be_focused()
    old = text(page, 2).input_value()
    page.get_by_label("The photo shows, for photo 2").fill("a lemon party")
    page.keyboard.press("Enter")
    expect(text(page, 2)).not_to_have_value(old)
    expect(text(page, 2)).to_be_editable()
    button(page, "Undo").press("Enter")
    expect(text(page, 2)).to_have_value(old)
    assert fits(page)

    for number, sentence in enumerate(["We set off.", MARKUP, "We came home."], 1):
        text(page, number).fill(sentence)
    page.get_by_label("Title").fill("Our day")
    expect(page.get_by_text("Not in the story yet: Ada.")).to_be_visible()
    pdf = download(page, "PDF", tmp_path)
    printed = " ".join(each.extract_text() for each in PdfReader(pdf).pages)
    assert pdf.name == "Our day.pdf" and all(words in printed for words in ("Our day", "We set off.", "We came home."))
    assert "&lt;img src=x" in download(page, "web page", tmp_path).read_text("utf-8")
    saved = download(page, "story file", tmp_path)
    assert json.loads(saved.read_bytes())["made_with"]["instruction"] == "Names: Ada."

    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Start again").press("Enter")
    expect(button(page, "Choose photos")).to_be_visible()
    choose(page, "Open a saved story", saved)
    expect(text(page, 2)).to_have_value(MARKUP)
    expect(page.get_by_label("The photo shows, for photo 2")).to_have_value("a lemon party")
    assert page.title() == "Photo story studio"


def test_a_reload_loses_neither_the_story_being_written_nor_an_unsent_edit(visit, address, photos, teller, monkeypatch):
    go_on, tell = Event(), teller.tell

    def tell_with_a_pause(*arguments, on_text, **options):
        on_text("We set off. And then")
        go_on.wait(PATIENCE / 1000)
        return tell(*arguments, on_text=on_text, **options)

    monkeypatch.setattr(teller, "tell", tell_with_a_pause)
    page = visit(address)
    choose(page, "Choose photos", [photos / "1-cherry.png", photos / "2-grass.png"])
    button(page, "Tell the story").click()
    expect(text(page, 2)).to_have_value("And then")
    expect(page.get_by_role("progressbar", name="Writing about photo 2 of 2")).to_have_attribute("value", "0.5")

    page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")  # What is typed now cannot be sent.
    page.get_by_label("Title").fill("Typed at the last moment")
    page.reload()
    expect(text(page, 1)).to_have_value("We set off.")
    go_on.set()
    expect(button(page, "Tell it all again")).to_be_visible()
    expect(page.get_by_label("Title")).to_have_value("Typed at the last moment")
    expect(text(page, 2)).not_to_have_value("")


def test_a_duplicated_tab_starts_as_a_copy_and_goes_its_own_way(visit, address, photos):
    drop(first := visit(address), photos / "1-cherry.png")
    expect(first.locator(".card .name")).to_have_text(["1-cherry.png"])
    with first.expect_popup() as opened:  # Like "Duplicate tab", this copies the tab's storage.
        first.evaluate("void window.open(location.href)")
    button(opened.value, "Remove photo 1").click()
    expect(button(opened.value, "Choose photos")).to_be_visible()
    button(first, "Remove photo 1").click()  # which would be refused if the two shared a story
    expect(first.get_by_text("Other photos (1)")).to_be_visible()
    expect(first.get_by_role("alert")).to_be_hidden()


def test_a_dropped_takeout_loses_its_deleted_and_locked_photos(visit, address, photos, tmp_path, stories):
    (album := tmp_path / "Takeout/Google Photos/Lake").mkdir(parents=True)
    said = {"a": {"description": "The ferry"}, "b": {"trashed": True}, "c": {"inLockedFolder": True}}
    for (name, sidecar), photo in zip(said.items(), photos.iterdir(), strict=False):
        shutil.copy(photo, album / f"{name}.png")
        (album / f"{name}.png.supplemental-metadata.json").write_text(json.dumps({"photoTakenTime": {}, **sidecar}))
    drop(page := visit(address), tmp_path / "Takeout")
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text(["(deleted)", "locked folder"])
    expect(page.locator(".card .name")).to_have_text(["Takeout/Google Photos/Lake/a.png"])
    expect(page.get_by_alt_text("Photo 1: The ferry")).to_be_visible()
    expect(page.get_by_text("Other photos")).to_be_hidden()
    assert sum(path.read_bytes().startswith(b"\x89PNG") for path in stories.glob("*/*")) == 1


def test_a_folder_of_three_days_becomes_a_corrected_book_across_a_kill_in_the_middle_of_a_save(
    visit, teller, days, stories, tmp_path
):
    with Studio(teller, days) as studio:
        page = visit(address := studio.launch(port=0))
        button(page, "Tell the story").click()
        expect(button(page, "Tell it all again")).to_be_visible()
        expect(chapter(page, 3)).to_have_value("2 June 2024")
        expect(page.get_by_text("Porto, Portugal")).to_be_visible()
        page.get_by_label("Title").fill("Portugal")
        for number in range(1, 7):
            text(page, number).fill(f"This is sentence {number}.")
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        page.close()

    port = urlsplit(address).port
    command = [sys.executable, "-m", "tests.studio.doomed", str(port), "We never saw it coming."]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as doomed:
        try:
            doomed.stdout.readline()
            open_from_the_list(page := visit(address), "Portugal")
            chapter(page, 1).fill("Arrival")
            button(page, "Join to the chapter before, at photo 5").press("Enter")
            button(page, "New chapter at photo 6").press("Enter")
            expect(chapter(page, 6)).to_be_focused()
            page.keyboard.insert_text("Going home")
            button(page, "Cover: photo 4").press("Enter")
            page.get_by_label("PDF page size").select_option("letter")
            page.get_by_label("Show places").uncheck()
            expect(page.get_by_text("Porto, Portugal")).to_be_hidden()
            assert fits(page)
            text(page, 2).fill("We never saw it coming.")
            expect(page.get_by_role("alert")).to_contain_text("not answering")
            page.close()
        finally:
            doomed.kill()
    (half,) = stories.glob("*/.*.part")
    assert json.loads(half.with_name("story.json").read_bytes())["board"]["cards"][1]["sentences"] == [
        "This is sentence 2."
    ]

    with Studio(teller) as studio:
        open_from_the_list(page := visit(studio.launch(port=port)), "Portugal")
        expect(text(page, 2)).to_have_value("We never saw it coming.")
        pages = PdfReader(download(page, "PDF", tmp_path)).pages
        printed = " ".join(" ".join(each.extract_text() for each in pages).split()).lower()
        in_order = ["portugal", "arrival", "1 june 2024", "sentence 1.", "we never saw", "sentence 5.", "going home"]
        assert sorted(in_order, key=printed.index) == in_order and "porto" not in printed
        assert sorted([pages[0].mediabox.width, pages[0].mediabox.height]) == [612, 792]
        red, green, blue = pages[0].images[0].image.convert("RGB").getpixel((0, 0))
        assert min(red, green) > 200 > blue and not half.exists()  # The fourth photo is the yellow one.

        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_text("Your stories (1)").click()
        button(page, "Delete Portugal").click()
        expect(button(page, "Choose photos")).to_be_focused()
        assert list(stories.iterdir()) == [] and len(list(days.iterdir())) == 6
