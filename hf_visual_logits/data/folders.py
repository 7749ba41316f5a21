"""The photos of a folder, and the photos of an album however it is given."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from .photos import Photo, detached
from .takeout import without_edited_originals

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".tif", ".tiff", ".heic", ".heif", ".avif", ".bmp"}
)
# Where archives, file servers and Windows keep thumbnails and deleted files.
_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "@recycle", "#recycle", "$recycle.bin", "system volume information"})


def list_photos(folder: Path) -> list[Path]:
    """The folder's own photos and then its subfolders', each in natural order (2 before 10).

    Hidden files, videos and sidecars are left out, and so is an original that has an edited copy beside it.
    """
    if not (photos := without_edited_originals(list(_walk(folder, set(folder.resolve().parents))))):
        raise ValueError(f"{folder}: no photos in this folder or its subfolders")
    return photos


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """`seen` keeps a link to a folder from leading in circles, or up and out."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    photos = [path for path in visible if path.suffix.lower() in PHOTO_SUFFIXES and not path.is_dir()]
    yield from natsorted(photos, key=lambda path: path.stem, alg=ns.IGNORECASE)
    subfolders = [path for path in visible if path.is_dir() and path.name.lower() not in _SYSTEM_FOLDERS]
    for subfolder in natsorted(subfolders, key=lambda path: path.name, alg=ns.IGNORECASE):
        if os.access(subfolder, os.R_OK | os.X_OK):  # A drive's lost+found is not the user's.
            yield from _walk(subfolder, seen)


def is_folder(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).is_dir()


def is_collection(item: Any) -> bool:
    """Whether `item` holds photos, as opposed to being one."""
    return isinstance(item, list | tuple) or is_folder(item) or getattr(item, "ndim", 0) == 4


def photos_of(album: Any) -> list[Photo]:
    """An album is a folder, a sequence of photos or one photo. Open files are read now, while they are open."""
    if is_folder(album):
        return list(list_photos(Path(album)))
    photos = list(album) if is_collection(album) else [album]
    if not photos:
        raise ValueError("an album needs at least one photo")
    return list(map(detached, photos))


def albums_of(images: Any) -> tuple[list[list[Photo] | None], bool]:
    """The albums in `images`, and whether they are one per prompt as opposed to one for all."""
    nested = [item is None or is_collection(item) for item in images] if isinstance(images, list | tuple) else []
    if not any(nested):
        return [photos_of(images)], False
    if not all(nested):
        stray = f"{images[nested.index(False)]!r:.200}"
        raise ValueError(f"images mixes albums or folders with what is neither: {stray}")
    return [None if album is None else photos_of(album) for album in images], True
