"""What the pages share: templates that escape, and small photos without their EXIF data."""

import os
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..photos.images import Photo, PhotoEmbedding, load_photo

_SIDE = 720
_MOST_BYTES = 120_000  # Five such photos, in base64, leave a page well under 1 MB.

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    # A file name that is not valid text must not stop the page from being saved.
    return _templates.get_template(template).render(values).encode(errors="replace").decode()


def has_pixels(photo: Photo) -> bool:
    return photo is not None and not isinstance(photo, PhotoEmbedding)


def small_copy(photo: Photo) -> str:
    """A data URL. `load_photo` gives bare pixels, so nothing says where the photo was taken."""
    image, side = load_photo(photo), _SIDE
    while True:
        image.thumbnail((side, side))
        image.save(jpeg := BytesIO(), "JPEG", quality=78, optimize=True)
        if jpeg.tell() <= _MOST_BYTES:
            return data_url(jpeg.getvalue())
        side = max(image.size) * 5 // 6


def data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + b64encode(jpeg).decode()


def name_of(photo: Photo) -> str:
    """The file's name without its folders, which may name their owner."""
    return Path(photo).name if isinstance(photo, str | os.PathLike) else ""
