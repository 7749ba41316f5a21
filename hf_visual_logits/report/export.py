"""A story as something to send: a page, Markdown with its images, or a PDF photo book."""

import os
from collections.abc import Callable
from pathlib import Path

from ..formats.outputs import Output, check_outputs
from ..formats.story import Story
from .book import Book, Progress, book_of
from .headings import hidden_in
from .markdown import write_markdown
from .pages import data_url, render
from .paper import Paper
from .pdf import write_pdf


def export(
    story: Story,
    path: str | os.PathLike[str],
    *,
    page: str = "square",
    bleed: float = 0,
    overwrite: bool = False,
    accept_changed_photos: bool = False,
    on_progress: Progress | None = None,
) -> list[str]:
    """Write the story as a book, in the format that `path` ends in, and return what its owner should know about it.

    `.html` and `.pdf` are single files. The images of `trip.md` go into the folder `trip_images` beside it.

    Args:
        page: A PDF's page size: "square", "a4" or "letter".
        bleed: The millimetres that a PDF prints beyond each edge, for a printer to cut off.
        overwrite: Replace the file even if it is not an unedited export.
        accept_changed_photos: Print a photo whose picture has changed since the story was saved.
        on_progress: Called with how many photos are done, and how many there are. If it raises, nothing is written.
    """
    output, paper = Output(Path(path), "export", overwrite), Paper.named(page, bleed)
    if not (write := _WRITERS.get(output.path.suffix.lower())):
        raise ValueError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    check_outputs([output], [*story.photo_files, *story.origin.versions])
    if not accept_changed_photos:
        story.check_photos("pass --accept-changed-photos (accept_changed_photos=True in Python)")
    book = book_of(story, on_progress)
    return [*(write(book, output, paper) or []), *_still_said(story, book)]


def _still_said(story: Story, book: Book) -> list[str]:
    """Hiding does not rewrite a sentence or the title, so the owner is told of those that give it away."""
    said = [f'{where} ("{found[0]}")' for where, text in book.texts().items() if (found := hidden_in(story, text))]
    return [f"A hidden date or place is still named in {', '.join(said)}. Edit or retell that text."] if said else []


def _write_page(book: Book, output: Output, _: Paper) -> None:
    images = {number: data_url(jpeg) for number, jpeg in book.jpegs()}
    output.write_page(render("book.html", book=book, images=images))


# A new export needs only its place here.
_WRITERS: dict[str, Callable[[Book, Output, Paper], list[str] | None]] = {
    ".html": _write_page,
    ".md": write_markdown,
    ".pdf": write_pdf,
}
