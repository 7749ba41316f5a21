"""A story as something to send: a page, Markdown with its images, or a PDF photo book."""

import os
from collections.abc import Callable
from pathlib import Path

from ..data.story_log import check_outputs
from ..data.whole_writes import write_whole
from ..telling.story import Story
from .book import Book, book_of
from .markdown import write_markdown
from .pages import data_url, render
from .pdf import write_pdf


def export(story: Story, path: str | os.PathLike[str]) -> None:
    """Write the title, chapters, photos and sentences, and nothing else, in the format that `path` ends in.

    `.html` and `.pdf` are single files. The images of `trip.md` go into the folder `trip_images` beside it.
    """
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise ValueError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    check_outputs([path], story.photo_files)
    _WRITERS[path.suffix.lower()](book_of(story), path)


def _write_page(book: Book, path: Path) -> None:
    write_whole(path, render("book.html", book=book, data_url=data_url).encode())


_WRITERS: dict[str, Callable[[Book, Path], None]] = {".html": _write_page, ".md": write_markdown, ".pdf": write_pdf}
