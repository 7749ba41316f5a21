"""A story as something to send: a page, Markdown with its images, or a PDF photo book."""

import os
from collections.abc import Callable
from pathlib import Path

from ..formats.outputs import Output, check_outputs
from ..formats.story import Story
from .book import Book, book_of
from .markdown import write_markdown
from .pages import data_url, render
from .pdf import write_pdf


def export(
    story: Story,
    path: str | os.PathLike[str],
    *,
    page: str = "square",
    bleed: float = 0,
    overwrite: bool = False,
    accept_changed_photos: bool = False,
) -> list[str]:
    """Write the title, chapters, photos and sentences, and nothing else, in the format that `path` ends in.

    `.html` and `.pdf` are single files. The images of `trip.md` go into the folder `trip_images` beside it.

    Args:
        overwrite: Replace the file even if it is not an unedited export.
        accept_changed_photos: Print a photo whose picture has changed since the story was saved.
    """
    output = Output(Path(path), "export", overwrite)
    if not (write := _WRITERS.get(output.path.suffix.lower())):
        raise ValueError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    check_outputs([output], [*story.photo_files, *story.origin.versions])
    if not accept_changed_photos:
        story.check_photos("pass --accept-changed-photos (accept_changed_photos=True in Python)")
    write(book_of(story), output)
    return []


def _write_page(book: Book, output: Output) -> None:
    output.write_page(render("book.html", book=book, data_url=data_url))


# A new export needs only its place here.
_WRITERS: dict[str, Callable[[Book, Output], None]] = {
    ".html": _write_page,
    ".md": write_markdown,
    ".pdf": write_pdf,
}
