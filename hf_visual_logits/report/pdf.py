"""A book as a PDF, set by typst from `templates/book.typ`.

It is laid out twice: first with empty frames, to learn how large each photo is printed, and then with the photos at
just that size.
"""

import json
from dataclasses import asdict
from importlib.resources import files
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from ..formats.outputs import Output, blank_seal
from ..photos.images import Size, upright_size
from .book import Book
from .fonts import EMOJI, check_characters, families, is_right_to_left, language_of
from .pages import name_of
from .paper import Paper

PIXELS_PER_INCH = 300
# typst decodes a JPEG and keeps all its pixels, at 10 MB a photo. One inside an SVG goes into the PDF as it is.
_WRAPPER = """<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}">
<image href="{2}.jpg" width="{0}" height="{1}" preserveAspectRatio="none"/></svg>"""


def write_pdf(book: Book, output: Output, paper: Paper) -> list[str]:
    fonts = typst.Fonts()
    check_characters(book.texts(), fonts)
    originals = {number: upright_size(photo) for number, photo in book.photos.items()}
    content = json.dumps(_content(book, originals, paper))
    with TemporaryDirectory() as place:
        folder = Path(place)
        (source := folder / "book.typ").write_bytes((files(__package__) / "templates/book.typ").read_bytes())
        frames = typst.query(source, "<frame>", "value", font_paths=fonts, sys_inputs={"book": content})
        needed = _needed(json.loads(frames), originals)
        for number, jpeg in book.jpegs(needed):
            (folder / f"{number}.jpg").write_bytes(jpeg)
            (folder / f"{number}.svg").write_text(_WRAPPER.format(*originals[number], number), "utf-8")
        pdf = typst.compile(source, font_paths=fonts, sys_inputs={"book": content, "with-photos": ""})
    at = pdf.rindex(b"startxref")  # A comment here moves none of the objects.
    pdf = b"".join([memoryview(pdf)[:at], f"% {blank_seal(output.writer)}\n".encode(), pdf[at:]])
    output.write(pdf)
    return _too_small(book, originals, needed)


def _content(book: Book, sizes: dict[int, Size], paper: Paper) -> dict[str, Any]:
    """The template reads this as JSON, so the owner's words are never taken for markup."""
    language = language_of("".join(book.texts().values()))

    def words(text: str) -> dict[str, Any] | None:
        return {"text": text, "rtl": is_right_to_left(text)} if text else None

    def photo(number: int | None) -> dict[str, Any] | None:
        return {"number": number, "aspect": sizes[number][0] / sizes[number][1]} if number in sizes else None

    wide = [number for number, (width, height) in sizes.items() if width > height] or list(sizes)
    return {
        "paper": asdict(paper),
        "language": language,
        "fonts": families(language),
        "emoji": EMOJI,
        "title": words(book.title),
        "subtitle": words(book.subtitle),
        "cover": photo(book.cover or (wide[len(wide) // 2] if wide else None)),
        "chapters": [
            {
                "name": words(chapter.name),
                "subtitle": words(chapter.subtitle),
                "entries": [{"photo": photo(entry.number), "words": words(entry.text)} for entry in chapter.entries],
            }
            for chapter in book.chapters
        ],
    }


def _needed(frames: list[dict[str, Any]], originals: dict[int, Size]) -> dict[int, Size]:
    """The pixels for the largest frame of each photo. The cover's photo has two."""
    needed = {}
    for frame in sorted(frames, key=lambda frame: frame["inches"]):
        width, height = originals[frame["number"]]
        pixels = frame["inches"] * PIXELS_PER_INCH
        needed[frame["number"]] = ceil(pixels), ceil(pixels * height / width)
    return needed


def _too_small(book: Book, originals: dict[int, Size], needed: dict[int, Size]) -> list[str]:
    small = [
        f"photo {number} ({', '.join(filter(None, (name_of(book.photos[number]), f'{sharpness} an inch')))})"
        for number, (width, _) in originals.items()
        if (sharpness := PIXELS_PER_INCH * width // needed[number][0]) < PIXELS_PER_INCH
    ]
    if not small:
        return []
    return [f"Too small to print at {PIXELS_PER_INCH} pixels an inch: {', '.join(small)}."]
