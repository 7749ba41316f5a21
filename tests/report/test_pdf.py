import io
import unicodedata

import pytest
import typst
from PIL import ExifTags, Image
from pypdf import PdfReader

from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.report.export import export

POINTS_PER_MM = 72 / 25.4
WIDE, UPRIGHT = (60, 40), (40, 60)


def story_of(photos, texts=None, **fields):
    photos = [
        Image.new("RGB", photo, (at * 20, 0, 0)) if isinstance(photo, tuple) else photo
        for at, photo in enumerate(photos)
    ]
    texts = texts or ["We went."] * len(photos)
    sentences = tuple(Sentence(text, at, photos[at]) for at, text in enumerate(texts))
    return Story(" ".join(texts), sentences, True, tuple(photos), {}, **fields)


@pytest.fixture
def pages(tmp_path):
    def printed(story, **options):
        export(story, tmp_path / "a.pdf", **options)
        return PdfReader(tmp_path / "a.pdf").pages

    return printed


def rendered(path, page):
    """typst can also read a PDF."""
    source = f'#set page(width: auto, height: auto, margin: 0pt)\n#image("{path.name}", page: {page})'
    return Image.open(io.BytesIO(typst.compile(source.encode(), root=path.parent, format="png", ppi=25.4)))


@pytest.mark.parametrize(("page", "size"), [("square", (210, 210)), ("A4", (210, 297)), ("letter", (215.9, 279.4))])
def test_the_trim_box_is_the_page_and_the_bleed_lies_around_it(pages, page, size):
    for sheet in pages(story_of([WIDE]), page=page, bleed=3):
        assert [side / POINTS_PER_MM for side in (sheet.trimbox.width, sheet.trimbox.height)] == pytest.approx(size)
        assert (sheet.mediabox.width - sheet.trimbox.width) / POINTS_PER_MM == pytest.approx(6, abs=0.01)


def test_the_chosen_cover_fills_the_bleed(pages, tmp_path):
    pages(story_of([WIDE, WIDE, WIDE], cover=2), bleed=5)
    cover = rendered(tmp_path / "a.pdf", 1).convert("RGB")
    assert [cover.getpixel((x, 1)) for x in (1, cover.width - 2)] == [pytest.approx((40, 0, 0), abs=3)] * 2


@pytest.mark.parametrize(("options", "cause"), [({"page": "a5"}, "choose from"), ({"bleed": -1}, "from 0 to 20")])
def test_an_unknown_page_or_a_wrong_bleed_is_refused(pages, options, cause):
    with pytest.raises(ValueError, match=cause):
        pages(story_of([WIDE]), **options)


def test_photos_have_300_pixels_an_inch_and_those_that_cannot_are_named(tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("L", (2000, 3000)).save(turned := tmp_path / "turned.jpg", exif=exif)
    Image.new("L", (827, 600)).save(small := tmp_path / "small.png")
    remarks = export(story_of([turned, small], cover=0), tmp_path / "a.pdf")
    # Each spans the 210 mm of a page, which is 8.27 inches.
    assert remarks == ["Too small to print at 300 pixels an inch: photo 2 (small.png, 100 an inch)."]
    sizes = [[image.image.size for image in page.images] for page in PdfReader(tmp_path / "a.pdf").pages]
    assert sizes == [[(2481, 1654)], [(2481, 1654)], [(827, 600)]]


@pytest.mark.parametrize("page", ["square", "a4", "letter"])
def test_two_photos_of_any_shapes_share_a_page_but_not_across_chapters(pages, page):
    shapes = [WIDE, *(WIDE, WIDE, UPRIGHT, UPRIGHT), WIDE, *(WIDE, UPRIGHT, UPRIGHT, WIDE), WIDE, WIDE, WIDE]
    story = story_of(shapes, chapters=("One",) * 12 + ("Two",))
    assert [len(sheet.images) for sheet in pages(story, page=page)] == [1, 1, 2, 2, 1, 2, 2, 1, 1, 1]


def test_no_text_runs_off_a_page(pages, tmp_path):
    long = "W" * 500
    story = story_of([WIDE, UPRIGHT, (1600, 10)], [long, "wow " * 500, "Fine."], title=long, chapters=(long, "B", "B"))
    sheets = pages(story)
    text = "".join(sheet.extract_text() for sheet in sheets)
    assert (text.count("W"), text.count("wow")) == (1500, 500)
    for number in range(1, len(sheets) + 1):
        sheet = rendered(tmp_path / "a.pdf", number).convert("L")
        strips = [(0, 0, 15, 210), (195, 0, 210, 210), (0, 202, 210, 210)]
        assert min(sheet.crop(strip).getextrema()[0] for strip in strips) > 230


@pytest.mark.skipif("Noto Serif CJK JP" not in typst.Fonts().families(), reason="needs the Noto fonts")
def test_every_script_is_printed_from_a_font_that_has_it(pages):
    texts = ["Mẹ nấu phở.", "京都へ 🎈", "바다", "يوم جميل", "יום יפה", "झील", '#read("book.typ") $x$ @a <b> // c']
    sheets = pages(story_of([None] * len(texts), [unicodedata.normalize("NFD", text) for text in texts]))
    fonts = " ".join(font.get_object().get("/BaseFont", "") for font in sheets[1]["/Resources"]["/Font"].values())
    assert all(name in fonts for name in ("CJKjp", "NaskhArabic", "Devanagari"))
    text = sheets[1].extract_text()
    assert all(part in text for part in (texts[0], "京都へ", "🎈", "바다", texts[-1]))
