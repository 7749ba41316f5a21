"""What every export shows of a story: its title, and a page for each photo."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from ..formats.story import UNTITLED, Story
from ..photos.images import Photo, load_photo
from .pages import has_pixels


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: int
    height: int

    @property
    def aspect(self) -> float:
        return self.width / self.height


@dataclass(frozen=True)
class Page:
    number: int  # of its photo, from 1
    picture: Picture | None
    text: str
    chapter: str  # empty unless a chapter begins here


@dataclass(frozen=True)
class Book:
    title: str
    pages: tuple[Page, ...]
    sources: tuple[Path, ...]  # the photos' files, which are not shown


def book_of(story: Story) -> Book:
    """A story that is all one chapter has no heading but its title."""
    chapters = story.chapters if len(set(story.chapters)) > 1 else ("",) * len(story.photos)
    pages = (
        Page(
            number=index + 1,
            picture=_picture(photo) if has_pixels(photo) else None,
            text=_one_line(" ".join(sentence.text for sentence in story.sentences if sentence.image == index)),
            chapter="" if index and chapter == chapters[index - 1] else _one_line(chapter),
        )
        for index, (photo, chapter) in enumerate(zip(story.photos, chapters, strict=True))
    )
    shown = tuple(page for page in pages if page.picture or page.text)
    return Book(_one_line(story.title) or UNTITLED, shown, tuple(story.photo_files))


def _picture(photo: Photo) -> Picture:
    """`load_photo` gives bare pixels, so nothing says where the photo was taken."""
    image = load_photo(photo)
    image.save(jpeg := BytesIO(), "JPEG", quality=90, optimize=True)
    return Picture(jpeg.getvalue(), *image.size)


def _one_line(text: str) -> str:
    # A title may come from a folder whose name is not valid text.
    return " ".join(text.split()).encode(errors="replace").decode()
