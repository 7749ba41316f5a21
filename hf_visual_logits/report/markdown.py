"""A book as Markdown, with its images in a folder beside it."""

import hashlib
import html
import re
from pathlib import Path
from urllib.parse import quote

from ..data.whole_writes import write_whole
from .book import Book

_MARK = re.compile(r"[\\`*_\[\]{}#|~$]")
_LIST_START = re.compile(r"^(?:\d+(?=[.)])|(?=[-+]))")


def write_markdown(book: Book, path: Path) -> None:
    """Images are named by their content, so none replaces a file that an earlier export or its owner put there."""
    folder = path.with_name(f"{path.stem}_images")
    blocks = [f"# {_as_text(book.title)}"]
    for page in book.pages:
        if page.chapter:
            blocks.append(f"## {_as_text(page.chapter)}")
        if page.picture:
            name = f"{hashlib.sha256(page.picture.jpeg).hexdigest()[:12]}.jpg"
            folder.mkdir(exist_ok=True)
            write_whole(folder / name, page.picture.jpeg)
            blocks.append(f"![Photo {page.number}]({quote(folder.name, errors='surrogateescape')}/{name})")
        if page.text:
            blocks.append(_as_text(page.text))
    write_whole(path, ("\n\n".join(blocks) + "\n").encode())


def _as_text(text: str) -> str:
    escaped = _LIST_START.sub(r"\g<0>\\", _MARK.sub(r"\\\g<0>", text))
    return html.escape(escaped, quote=False)  # Not every renderer takes a backslash before "<", but all take entities.
