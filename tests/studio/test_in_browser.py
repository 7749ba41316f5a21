"""The studio as a person meets it, 360 pixels wide. The tests share one server and one browser."""

import json
import os
import shutil
from http.client import HTTPConnection
from threading import Event
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

pytestmark = pytest.mark.slow

PATIENCE = 90_000  # milliseconds, for a busy machine
MARKUP = '<img src=x onerror="document.title=1"> ${1+1} {{x}}'
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture(scope="module")
def address(teller):
    from hf_visual_logits.studio.app import Studio

    with pytest.MonkeyPatch.context() as patch, Studio(teller, photos=3) as studio:
        patch.setattr("gradio.networking.setup_tunnel", lambda **_: pytest.fail("a public link was asked for"))
        patch.setenv("GRADIO_SHARE", "true")
        url = studio.launch()
        assert not (studio.blocks.share or studio.blocks.analytics_enabled)
        yield url


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("put chromium on the PATH, or name it in CHROMIUM")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
    expect.set_options(timeout=None)


@pytest.fixture(scope="module")
def context(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def visit(context, address):
    """Every test also checks that no script fails, and that nothing is asked of another host."""
    faults = []

    def open_tab():
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.text.startswith(("TypeError", "ReferenceError")) and faults.append(line))
        page.on("request", lambda sent: address in sent.url or sent.url.startswith("data:") or faults.append(sent.url))
        page.goto(address)
        expect(button(page, "Choose photos")).to_be_visible()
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
    return page.evaluate(
        "[...document.querySelectorAll('#studio *')].every(e => e.getBoundingClientRect().right <= 360)"
    )


def ask(address, method, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_a_folder_becomes_a_corrected_pdf_by_keyboard(visit, photos, tmp_path):
    (photos / "4-cut.jpg").write_bytes(b"not a photo")
    (photos / "film.mp4").write_bytes(b"not a photo")
    page = visit()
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
    page.get_by_label("Title").fill("Our day 🎂")
    button(page, "Download the PDF").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot print '🎂' in the title")
    page.get_by_label("Title").fill("Our day")
    pdf = download(page, "PDF", tmp_path)
    cover, start, _, end = (each.extract_text() for each in PdfReader(pdf).pages)
    assert (pdf.name, "Our day" in cover, "We set off." in start, "We came home." in end) == (
        "Our day.pdf",
        *[True] * 3,
    )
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


def test_a_reload_loses_neither_the_story_being_written_nor_an_unsent_edit(visit, photos, teller, monkeypatch):
    go_on, tell = Event(), teller.tell

    def tell_with_a_pause(*arguments, on_text, **options):
        on_text("We set off. And then")
        go_on.wait(PATIENCE / 1000)
        return tell(*arguments, on_text=on_text, **options)

    monkeypatch.setattr(teller, "tell", tell_with_a_pause)
    page = visit()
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


def test_another_tab_sees_no_photo_and_the_server_gives_out_no_other_file(visit, photos, address):
    first, second = visit(), visit()
    choose(first, "Choose photos", photos / "1-cherry.png")
    second.evaluate(DROP, ["2-grass.png", list((photos / "2-grass.png").read_bytes())])
    expect(first.locator(".card .name")).to_have_text(["1-cherry.png"])
    expect(second.locator(".card .name")).to_have_text(["2-grass.png"])
    with first.expect_popup() as opened:  # Like "Duplicate tab", this copies the tab's storage.
        first.evaluate("void window.open(location.href)")
    button(opened.value, "Remove photo 1").click()
    expect(button(opened.value, "Choose photos")).to_be_visible()
    button(first, "Tell the story").click()
    expect(button(first, "Tell it all again")).to_be_visible()

    (own, id), (other, _) = (
        urlsplit(page.locator(".card img").get_attribute("src")).path.split("/photo/") for page in (first, second)
    )
    assert ask(address, "GET", f"{own}/photo/{id}")[0] == 200
    assert ask(address, "GET", f"{other}/photo/{id}")[0] == 422
    assert ask(address, "GET", f"/studio/unknown/photo/{id}")[0] == 404
    assert ask(address, "GET", f"/gradio_api/file={photos / '1-cherry.png'}")[0] == 404
    assert ask(address, "POST", "/gradio_api/upload", b"x")[0] == 404
    assert ask(address, "GET", "/", Host="elsewhere.invalid")[0] == 403
    assert ask(address, "POST", "/gradio_api/component_server/", **{"Content-Length": "1000000"})[0] == 413
    too_large = ask(address, "PUT", f"{own}/upload?name=big.jpg", **{"Content-Length": "50000001"})
    assert too_large == (422, b"big.jpg: larger than the limit of 50 MB")
