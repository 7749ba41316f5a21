import io
import re
from base64 import b64decode
from dataclasses import replace
from functools import partial
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import pytest
import typst
from markdown_it import MarkdownIt
from PIL import ExifTags, Image
from pypdf import PdfReader

from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.photos.folders import list_photos
from hf_visual_logits.report.export import export

MARKUP = "1. <b>*Bold*</b> **{nb}** --a-- __b__ [c](d) &amp; `e` \\ #"
NAMES = "Zoë, Nguyễn, Ζωή and Жанна came."


@pytest.fixture
def story(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "Secret place"
    exif[ExifTags.Base.Orientation] = 6
    photos = tuple(tmp_path / f"private-{name}.jpg" for name in "abc")
    for photo, colour in zip(photos, ("red", "green", "blue"), strict=True):
        Image.new("RGB", (60, 40), colour).save(photo, exif=exif, comment="Secret place")
    placed = [(NAMES, 0), ("- We ate.", 1), ("We slept.", 1), (MARKUP, 2)]
    return Story(
        " ".join(text for text, _ in placed),
        tuple(Sentence(text, image, photos[image]) for text, image in placed),
        True,
        photos,
        {"model": "private-model"},
        title="<i>Été</i> #",
        scenes=("private scene",) * 3,
        notes=("private note",) * 3,
        chapters=("День 1", "День 1", "*Day* 2"),
    )


def read_pdf(path):
    pages = PdfReader(path).pages
    text = " ".join(
        page.extract_text().rpartition("\n")[0] if at else page.extract_text() for at, page in enumerate(pages)
    )
    return " ".join(text.split()), [image.data for page in pages[1:] for image in page.images]


def read_page(path):
    page = path.read_text("utf-8")
    return text_of(page.rpartition("</style>")[2]), [b64decode(data) for data in re.findall('base64,([^"]+)', page)]


def read_markdown(path):
    page = MarkdownIt().render(path.read_text("utf-8"))
    return text_of(page), [(path.parent / unquote(src)).read_bytes() for src in re.findall('src="([^"]+)', page)]


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.mark.parametrize(("suffix", "read"), [(".PDF", read_pdf), (".html", read_page), (".md", read_markdown)])
def test_an_export_holds_the_story_as_typed_and_nothing_private(story, tmp_path, suffix, read):
    export(story, path := tmp_path / f"our (first) trip{suffix}")
    text, jpegs = read(path)
    assert " ".join(text.split()) == f"<i>Été</i> # День 1 {NAMES} - We ate. We slept. *Day* 2 {MARKUP}"
    images = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
    assert [image.size for image in images] == [(40, 60)] * 3
    assert [max(range(3), key=image.getpixel((5, 5)).__getitem__) for image in images] == [0, 1, 2]
    assert not re.search(b"Secret|private-", b"".join([path.read_bytes(), *jpegs]))


@pytest.fixture
def holiday(story):
    return replace(
        story,
        title="Summer",
        chapters=("31 May 2024", "31 May 2024", "2024-06-02 Walks in Sintra"),
        dates=("2024-05-31", "2024-06-01", "2024-06-02"),
        places=("Lisbon, Portugal", None, "Sintra, Portugal"),
    )


@pytest.mark.parametrize(("suffix", "read"), [(".pdf", read_pdf), (".html", read_page), (".md", read_markdown)])
def test_an_export_shows_dates_and_places_unless_they_are_hidden(holiday, tmp_path, suffix, read):
    export(holiday, path := tmp_path / f"a{suffix}")
    text = " ".join(read(path)[0].split())
    assert text.startswith("Summer 31 May – 2 June 2024 · Lisbon and Sintra, Portugal 31 May – 1 June 2024 Lisbon, P")
    assert "Walks in Sintra 2 June 2024 · Sintra, Portugal" in text

    assert not [r for r in export(replace(holiday, show_dates=False, show_places=False), path) if "hidden" in r]
    assert " ".join(read(path)[0].split()) == f"Summer Chapter 1 {NAMES} - We ate. We slept. Walks {MARKUP}"
    assert not re.search(b"May 2024|2024-0|Lisbon|Sintra|Portugal", path.read_bytes())


def test_a_sentence_that_gives_a_hidden_place_away_is_pointed_out(holiday, tmp_path):
    told = holiday.with_sentence(1, "We ate in Lisbon.")
    assert export(told, tmp_path / "a.md") == []
    (remark,) = export(replace(told, show_places=False), tmp_path / "a.md")
    assert 'the text of photo 2 ("Lisbon")' in remark


@pytest.mark.parametrize(("suffix", "read"), [(".html", read_page), (".md", read_markdown)])
def test_the_chosen_cover_comes_first(story, tmp_path, suffix, read):
    export(story.with_cover(2), path := tmp_path / f"a{suffix}")
    cover, *photos = read(path)[1]
    assert len(photos) == 3 and cover == photos[2] != photos[0]


@pytest.mark.parametrize("name", ["a.pdf", "a.html", "a.md"])
def test_an_export_reports_its_progress_and_can_be_stopped(story, tmp_path, name):
    seen = []

    def stop_at_two(*progress):
        seen.append(progress)
        if len(seen) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        export(story, tmp_path / name, on_progress=stop_at_two)
    assert seen == [(1, 3), (2, 3)] and not list(tmp_path.glob("a*"))


def test_the_books_outline_lists_its_chapters_unless_there_is_only_one(story, tmp_path):
    export(story, path := tmp_path / "a.pdf")
    book = PdfReader(path)
    assert [(item.title, book.get_destination_page_number(item)) for item in book.outline] == [
        ("День 1", 1),
        ("*Day* 2", 3),
    ]
    export(replace(story, chapters=("День 1",) * 3), path)
    assert "День" not in read_pdf(path)[0]


def test_a_long_text_runs_on_and_an_accent_typed_apart_prints(story, tmp_path):
    long = " ".join(f"word{number}" for number in range(600))
    export(story.with_sentence(0, f"Zoe\u0308\u200e {long}"), tmp_path / "a.pdf")
    assert f"Zoë\u200e {long} - We ate." in " ".join(read_pdf(tmp_path / "a.pdf")[0].split())


def test_characters_that_no_font_has_are_named_with_their_fonts_and_the_old_book_stays(story, tmp_path, monkeypatch):
    monkeypatch.setattr(typst, "Fonts", partial(typst.Fonts, include_system_fonts=False))
    (path := tmp_path / "a.pdf").write_text("old")
    with pytest.raises(ValueError, match=r"'🎂' in the title, '東京' in the text of photo 2; .*Color Emoji.*Serif CJK"):
        export(replace(story, title="Cake 🎂").with_sentence(2, "We saw 東京."), path, overwrite=True)
    assert path.read_text() == "old"


@pytest.mark.parametrize(("name", "cause"), [("a.docx", "must end in"), ("gone/a.pdf", "folder does not exist")])
def test_a_bad_output_is_refused(story, tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        export(story, tmp_path / name)


def test_the_command_exports_a_saved_story_and_names_a_missing_photo(command, story, tmp_path):
    story.save(saved := tmp_path / "story.json")
    assert command("export", saved, "--output", tmp_path / "a.md", "--title", "Summer")[0] == 0
    assert (tmp_path / "a.md").read_text("utf-8").startswith("# Summer\n\n## День 1\n\n![Photo 1](a_images/")
    story.photos[1].unlink()
    status, _, message = command("export", saved, "--output", tmp_path / "b.md")
    assert status == 1 and "private-b.jpg" in message and not list(tmp_path.glob("b*"))


@pytest.mark.parametrize("name", ["a.pdf", "a.html", "a.md"])
def test_an_export_replaces_an_earlier_one_unless_that_was_edited(story, tmp_path, name):
    export(story, path := tmp_path / name)
    export(story.with_sentence(0, "Again."), path)
    path.write_bytes(edited := path.read_bytes() + b"Mine.")
    with pytest.raises(ValueError, match="--overwrite"):
        export(story, path)
    assert path.read_bytes() == edited
    export(story, path, overwrite=True)
    assert b"Mine." not in path.read_bytes()


def test_an_export_never_replaces_the_story_file(command, story, tmp_path):
    story.save(saved := tmp_path / "story.md")
    assert "also an input" in command("export", saved, "--output", saved, "--overwrite")[2]


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_photo_that_was_taken_out_leaves_the_folder_of_images(story, tmp_path, is_marked):
    export(story, path := tmp_path / "a.md")
    (tmp_path / "a_images/notes.txt").write_text("Mine.")
    if not is_marked:
        (tmp_path / "a_images/.hf-visual-logits-export").unlink()
    export(replace(story, photos=(*story.photos[:2], None)), path)
    images = sorted(image.read_bytes() for image in tmp_path.glob("a_images/*.jpg"))
    assert len(images) == 2 and images == sorted(read_markdown(path)[1]) and (tmp_path / "a_images/notes.txt").exists()
    assert list_photos(tmp_path) == list(story.photos)


def test_a_folder_of_the_owners_photos_is_not_taken_for_the_images(story, tmp_path):
    (folder := tmp_path / "a_images").mkdir()
    (folder / "mine.jpg").write_bytes(story.photos[0].read_bytes())
    with pytest.raises(ValueError, match=r"mine\.jpg is already there"):
        export(story, tmp_path / "a.md")
    with pytest.raises(ValueError, match="holds photos of this story"):
        export(replace(story, photos=(folder / "mine.jpg", *story.photos[1:])), tmp_path / "a.md", overwrite=True)
    assert [path.name for path in folder.iterdir()] == ["mine.jpg"]


def test_a_photo_that_was_swapped_after_saving_is_printed_only_if_accepted(command, story, tmp_path):
    story.save(saved := tmp_path / "story.json")
    story.photos[1].write_bytes(story.photos[0].read_bytes())
    status, _, message = command("export", saved, "--output", page := tmp_path / "a.html")
    assert status == 1 and "private-b.jpg: the picture has changed" in message and not page.exists()
    assert command("export", saved, "--output", page, "--accept-changed-photos")[0] == 0


def test_a_story_without_photos_is_exported_as_text_with_a_note(command, tmp_path):
    row = Path(__file__).parents[1] / "formats/story_row_0.1.json"
    assert "does not hold its photos" in command("export", row, "--output", tmp_path / "a.pdf")[2]
    assert read_pdf(tmp_path / "a.pdf") == ("Café trip We ate cherries. Then we lay on the grass.", [])
