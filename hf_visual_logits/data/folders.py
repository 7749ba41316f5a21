"""The photos of a folder, and the photos of an album however it is given."""

import os
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from .photos import Photo, time_taken

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".tif", ".tiff", ".heic", ".heif", ".avif", ".bmp"}
)


def list_photos(folder: Path) -> list[Path]:
    """In natural order (2 before 10), without hidden files, videos, sidecars and subfolders."""
    photos = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    ]
    if not photos:
        raise ValueError(f"{folder}: no photos in this folder")
    return natsorted(photos, key=lambda path: path.stem, alg=ns.IGNORECASE)


def by_time_taken(photos: list[Path]) -> list[Path]:
    return sorted(photos, key=time_taken)


def is_folder(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).is_dir()


def is_collection(item: Any) -> bool:
    """Whether `item` holds photos, as opposed to being one."""
    return isinstance(item, list | tuple) or is_folder(item) or getattr(item, "ndim", 0) == 4


def photos_of(album: Any) -> list[Photo]:
    """An album is a folder, a sequence of photos or one photo."""
    if is_folder(album):
        return list(list_photos(Path(album)))
    photos = list(album) if is_collection(album) else [album]
    if not photos:
        raise ValueError("an album needs at least one photo")
    return photos


def albums_of(images: Any) -> tuple[list[list[Photo] | None], bool]:
    """The albums in `images`, and whether they are one per prompt as opposed to one for all."""
    nested = [item is None or is_collection(item) for item in images] if isinstance(images, list | tuple) else []
    if not any(nested):
        return [photos_of(images)], False
    if not all(nested):
        raise ValueError(f"images mixes albums or folders with what is neither: {images[nested.index(False)]!r}")
    return [None if album is None else photos_of(album) for album in images], True
