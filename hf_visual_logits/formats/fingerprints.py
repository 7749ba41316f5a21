"""Telling whether a photo's file still holds the picture that a story was told from."""

import hashlib
from pathlib import Path

from ..photos.digests import file_digest
from ..photos.images import load_photo

_LENGTH = 16


def fingerprint(photo: Path) -> str | None:
    """Digests of the file and of its pixels, or None if it cannot be read."""
    try:
        return f"{file_digest(photo)[:_LENGTH]}-{_pixels_digest(photo)}"
    except (OSError, ValueError):
        return None


def has_changed(photo: Path, earlier: str) -> bool:
    """Either digest will do: a new keyword or rating changes the bytes, and a new decoder may change the pixels."""
    of_file, _, of_pixels = earlier.partition("-")
    return photo.is_file() and file_digest(photo)[:_LENGTH] != of_file and _pixels_digest(photo) != of_pixels


def _pixels_digest(photo: Path) -> str:
    return hashlib.sha256(load_photo(photo).tobytes()).hexdigest()[:_LENGTH]
