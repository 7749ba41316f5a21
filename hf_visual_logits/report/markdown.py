"""A book as Markdown, with its images in a folder beside it."""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from ..formats.outputs import Output, blank_seal, is_photo, refusal, write_whole
from ..photos.exported import EXPORT_MARKER, image_name, images_folder
from .book import Book
from .paper import Paper

_MARK = re.compile(r"[\\`*_\[\]{}#|~$]")
_LIST_START = re.compile(r"^(?:\d+(?=[.)])|(?=[-+]))")


def write_markdown(book: Book, output: Output, _: Paper) -> None:
    """The folder is left with this book's images and none from an earlier export, since it is sent on as a whole."""
    folder = images_folder(output.path)
    earlier = _earlier_images(folder, book.sources, output)
    jpegs = dict(book.jpegs())
    images = {image_name(jpeg): jpeg for jpeg in jpegs.values()}

    def image(number: int | None, label: str) -> str:
        if number not in jpegs:
            return ""
        return f"![{label}]({quote(folder.name, errors='surrogateescape')}/{image_name(jpegs[number])})"

    blocks = [image(book.cover, "Cover"), f"# {_as_text(book.title)}", _as_text(book.subtitle)]
    for chapter in book.chapters:
        blocks += [chapter.name and f"## {_as_text(chapter.name)}", _as_text(chapter.subtitle)]
        for entry in chapter.entries:
            blocks += [image(entry.number, f"Photo {entry.number}"), _as_text(entry.text)]
    blocks.append(f'[//]: # "{blank_seal(output.writer)}"')  # a link's definition, which no renderer shows

    if images:
        folder.mkdir(exist_ok=True)
        _mark(folder, [*earlier, *images])
    for name, jpeg in images.items():
        write_whole(folder / name, jpeg)
    output.write(("\n\n".join(filter(None, blocks)) + "\n").encode())
    for name in earlier - images.keys():
        (folder / name).unlink()
    if earlier:
        _mark(folder, list(images))


def _earlier_images(folder: Path, sources: Sequence[Path], output: Output) -> set[str]:
    """Those that an export put there. Other files stay, but a folder of other photos is not taken over unasked."""
    if any(folder.resolve() in source.resolve().parents for source in sources):
        raise ValueError(f"{folder} holds photos of this story, so its images cannot go there; choose another name")
    is_marked = (folder / EXPORT_MARKER).is_file()
    listed = (folder / EXPORT_MARKER).read_text("utf-8").split() if is_marked else []
    photos = {path.name: path for path in folder.glob("[!.]*") if path.is_file() and is_photo(path)}
    unedited = {name for name, path in photos.items() if name == image_name(path.read_bytes())}
    for name in sorted(photos.keys() - unedited):
        if (name in listed or not is_marked) and not output.overwrite:
            raise refusal(folder / name, output.writer)
    return unedited | (photos.keys() & listed)


def _mark(folder: Path, names: list[str]) -> None:
    """The marker lists the exported images, and keeps them from being told as photos."""
    write_whole(folder / EXPORT_MARKER, "".join(f"{name}\n" for name in sorted(set(names))).encode())


def _as_text(text: str) -> str:
    escaped = _LIST_START.sub(r"\g<0>\\", _MARK.sub(r"\\\g<0>", text))
    return html.escape(escaped, quote=False)  # Not every renderer takes a backslash before "<", but all take entities.
