"""A book as a PDF: a cover, then a square page for each photo. Lengths are in millimetres, type sizes in points."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import fontpkg
from fontTools.ttLib import TTFont
from fpdf import FPDF

from ..formats.outputs import Output, blank_seal
from .book import Book, Page, Picture

_FAMILY = "Noto Serif"
_SIDE, _MARGIN, _FOOT = 210, 16, 20  # A square suits upright and wide photos alike, and fits on A4 and Letter paper.
_WIDTH, _HEIGHT = _SIDE - 2 * _MARGIN, _SIDE - _MARGIN - _FOOT
_TEXT_WIDTH = 156
_GAP, _COVER_GAP = 9, 2.5
_COVER_PHOTOS = 5
_INK, _FAINT, _ACCENT, _COVER = "#2b2926", "#8a857c", "#9a5b2e", "#f4efe6"


@dataclass(frozen=True)
class _Type:
    size: float
    colour: str
    style: str = ""
    leading: float = 1.5

    @property
    def line_height(self) -> float:
        return self.size * self.leading * 25.4 / 72


_TITLES = [_Type(size, _INK, leading=1.25) for size in (34, 26, 18)]
_CHAPTER = _Type(21, _ACCENT, "I", leading=1.3)
_BODY = _Type(15, _INK)
_PAGE_NUMBER = _Type(9, _FAINT)


def write_pdf(book: Book, output: Output) -> None:
    _check_characters(book)
    pdf = _PhotoBook(book.title)
    pdf.add_cover(book.title, [page.picture for page in book.pages if page.picture])
    for page in book.pages:
        pdf.add_photo_page(page)
    body, keyword, end = bytes(pdf.output()).rpartition(b"startxref")  # A comment here moves none of the objects.
    output.write(body + f"% {blank_seal(output.writer)}\n".encode() + keyword + end)


class _PhotoBook(FPDF):
    def __init__(self, title: str) -> None:
        super().__init__(format=(_SIDE, _SIDE))
        for style, font in _fonts().items():
            self.add_font(_FAMILY, style, font)
        self.set_title(title)
        self.set_margin(_MARGIN)
        self.set_auto_page_break(True, _FOOT - 1)  # The slack keeps a page that is exactly full from spilling over.
        self.alias_nb_pages("")  # Otherwise "{nb}" in a sentence would become the number of pages.

    def add_cover(self, title: str, pictures: Sequence[Picture]) -> None:
        self.add_page()
        with self.local_context(fill_color=_COVER):
            self.rect(0, 0, _SIDE, _SIDE, "F")
        kind = next((kind for kind in _TITLES if self._height_of(title, kind) < 2.5 * kind.line_height), _TITLES[-1])
        title_height = self._height_of(title, kind) + _GAP
        rows = _mosaic(pictures, _HEIGHT - title_height)
        self._centre(title_height + sum(height + _COVER_GAP for _, height in rows))
        self._write(title, kind)
        self.y += _GAP
        for row, height in rows:
            self._draw_row(row, height)
            self.y += _COVER_GAP

    def add_photo_page(self, page: Page) -> None:
        """The photo takes the room that the words leave. A very long text runs on to further pages."""
        self.add_page()
        above = self._height_of(page.chapter, _CHAPTER) + _GAP if page.chapter else 0
        below = self._height_of(page.text, _BODY) + _GAP if page.text else 0
        height = min(max(_HEIGHT - above - below, _HEIGHT / 2), _WIDTH / page.picture.aspect) if page.picture else 0
        self._centre(above + height + below)
        if page.chapter:
            self.start_section(page.chapter)
            self._write(page.chapter, _CHAPTER)
            self.y += _GAP
        if page.picture:
            if self.will_page_break(height):
                self.add_page()
            self._draw_row([page.picture], height)
        if page.text:
            self.y += _GAP
            self._write(page.text, _BODY)

    def footer(self) -> None:
        if self.page > 1:
            self.set_y(-14)
            self._write(str(self.page - 1), _PAGE_NUMBER)

    def _centre(self, height: float) -> None:
        self.set_y(_MARGIN + max(_HEIGHT - height, 0) / 2)

    def _draw_row(self, pictures: Sequence[Picture], height: float) -> None:
        x = (_SIDE + _COVER_GAP - sum(picture.aspect * height + _COVER_GAP for picture in pictures)) / 2
        for picture in pictures:
            self.image(picture.jpeg, x, self.y, picture.aspect * height, height)
            x += picture.aspect * height + _COVER_GAP
        self.y += height

    def _write(self, text: str, kind: _Type) -> None:
        width = self._balanced_width(text, kind)
        self.set_text_color(kind.colour)
        self.set_x((_SIDE - width) / 2)
        self.multi_cell(width, kind.line_height, _printable(text), align="C")

    def _height_of(self, text: str, kind: _Type) -> float:
        return len(self._lines(text, kind, _TEXT_WIDTH)) * kind.line_height

    def _balanced_width(self, text: str, kind: _Type) -> float:
        """The least width that needs no more lines than the full one, so that no word is left alone on the last."""
        count = len(self._lines(text, kind, _TEXT_WIDTH))
        for width in range(_TEXT_WIDTH * 6 // 10, _TEXT_WIDTH, 5) if 1 < count <= 4 else ():
            lines = self._lines(text, kind, width)
            if len(lines) == count and " ".join(lines) == _printable(text):  # No word was cut in two.
                return width
        return _TEXT_WIDTH

    def _lines(self, text: str, kind: _Type, width: float) -> list[str]:
        self.set_font(_FAMILY, kind.style, kind.size)
        lines = self.multi_cell(width, kind.line_height, _printable(text), align="C", dry_run=True, output="LINES")
        assert isinstance(lines, list)
        return lines


def _mosaic(pictures: Sequence[Picture], room: float) -> list[tuple[Sequence[Picture], float]]:
    """A few photos from all through the story, uncropped, in rows of one width. Each row comes with its height."""
    count = min(len(pictures), _COVER_PHOTOS)
    if not count or room < _HEIGHT / 4:
        return []
    chosen = [pictures[index * len(pictures) // count] for index in range(count)]
    rows = [chosen[: count // 2], chosen[count // 2 :]] if count > 2 else [chosen]
    # A row of width w is (w - gaps) / aspect high, so the widest mosaic that fits follows from one linear equation.
    shapes = [(sum(picture.aspect for picture in row), _COVER_GAP * (len(row) - 1)) for row in rows]
    spare = room - _COVER_GAP * len(rows) + sum(gaps / aspect for aspect, gaps in shapes)
    width = min(_WIDTH, spare / sum(1 / aspect for aspect, _ in shapes))
    heights = [(width - gaps) / aspect for aspect, gaps in shapes]
    return list(zip(rows, heights, strict=True)) if min(heights) > 0 else []


def _printable(text: str) -> str:
    """With accents joined to their letters, and without the invisible marks that only guide layout."""
    return "".join(c for c in unicodedata.normalize("NFC", text) if unicodedata.category(c) != "Cf")


def _check_characters(book: Book) -> None:
    texts = {"the title": book.title}
    for page in book.pages:
        texts |= {f"the chapter of photo {page.number}": page.chapter, f"the text of photo {page.number}": page.text}
    lacking = {place: [c for c in _printable(text) if ord(c) not in _characters()] for place, text in texts.items()}
    problems = [f"{''.join(dict.fromkeys(found))[:20]!r} in {place}" for place, found in lacking.items() if found]
    if problems:
        raise ValueError(
            f"the PDF's font cannot print {', '.join(problems[:5])}{' and more' * (len(problems) > 5)}; "
            "change the text, or export to .html and print that page from a browser"
        )


def _fonts() -> dict[str, Path]:
    return {"": fontpkg.path(_FAMILY), "I": fontpkg.path(_FAMILY, style="italic")}


@cache
def _characters() -> set[int]:
    """Those that every one of the fonts has."""
    return set.intersection(*(set(TTFont(font).getBestCmap()) for font in _fonts().values()))
