"""What every export shows of a story: a title and a cover, then chapters of photos with their sentences."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from ..formats.chapters import runs
from ..formats.story import UNTITLED, Story
from ..photos.images import Photo, Size, load_photo
from .headings import dates_of, is_date, places_of, without_hidden
from .pages import has_pixels

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Entry:
    number: int  # of its photo, from 1
    text: str


@dataclass(frozen=True)
class Chapter:
    name: str  # empty for a chapter with no heading
    subtitle: str  # its dates and places
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Book:
    title: str
    subtitle: str
    cover: int | None  # the number of the photo that the owner chose
    chapters: tuple[Chapter, ...]
    photos: Mapping[int, Photo]  # by number, those that have a picture to show
    sources: tuple[Path, ...]  # the photos' files, which are not shown
    on_progress: Progress | None = None

    def texts(self) -> dict[str, str]:
        """Every text in it, by where it stands."""
        texts = {"the title": self.title, "the title's places": self.subtitle}
        for chapter in self.chapters:
            texts[f"the chapter of photo {chapter.entries[0].number}"] = f"{chapter.name} {chapter.subtitle}"
            texts |= {f"the text of photo {entry.number}": entry.text for entry in chapter.entries}
        return texts

    def jpegs(self, sizes: Mapping[int, Size] | None = None) -> Iterator[tuple[int, bytes]]:
        """One photo at a time. `load_photo` gives bare pixels, so nothing says where it was taken."""
        for done, (number, photo) in enumerate(self.photos.items(), 1):
            load_photo(photo, sizes[number] if sizes else None).save(jpeg := BytesIO(), "JPEG", quality=90)
            yield number, jpeg.getvalue()
            if self.on_progress:
                self.on_progress(done, len(self.photos))


def book_of(story: Story, on_progress: Progress | None = None) -> Book:
    """A story that is all one chapter has no heading but its title."""
    photos = {number: photo for number, photo in enumerate(story.photos, 1) if has_pixels(photo)}
    texts = defaultdict(list)
    for sentence in story.sentences:
        texts[sentence.image].append(sentence.text)

    whole = range(len(story.photos))
    parts = runs(story.chapters) if len(set(story.chapters)) > 1 else [whole]
    chapters: list[Chapter] = []
    for part in parts:
        entries = (Entry(index + 1, _one_line(" ".join(texts[index]))) for index in part)
        if shown := tuple(entry for entry in entries if entry.text or entry.number in photos):
            name, subtitle = _heading(story, part, len(chapters) + 1) if len(parts) > 1 else ("", "")
            chapters.append(Chapter(name, subtitle, shown))
    return Book(
        title=_one_line(story.title) or UNTITLED,
        subtitle=_subtitle(dates_of(story, whole), places_of(story, whole)),
        cover=story.cover + 1 if story.cover is not None and story.cover + 1 in photos else None,
        chapters=tuple(chapters),
        photos=photos,
        sources=tuple(story.photo_files),
        on_progress=on_progress,
    )


def _heading(story: Story, photos: range, number: int) -> tuple[str, str]:
    """A chapter that is named after its day is headed by all its days, since others may have been joined to it."""
    name, dates, places = _one_line(story.chapters[photos.start]), dates_of(story, photos), places_of(story, photos)
    if dates and (is_date(name) or not name):
        return dates, _subtitle(places)
    return without_hidden(story, name) or f"Chapter {number}" * bool(name or places), _subtitle(dates, places)


def _subtitle(*parts: str) -> str:
    return _one_line(" · ".join(filter(None, parts)))


def _one_line(text: str) -> str:
    """With accents joined to their letters, and without control characters, which no font has."""
    text = re.sub(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff]", "", unicodedata.normalize("NFC", text))
    return " ".join(text.split()).encode(errors="replace").decode()  # A folder's name may not be valid text.
