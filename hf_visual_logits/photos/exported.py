"""How an export names its images, so that they are not taken for photos."""

import hashlib
import re
from pathlib import Path

from .file_names import File

EXPORT_MARKER = ".hf-visual-logits-export"

_FOLDER_ENDING = "_images"
_LENGTH = 12
_STEM = re.compile(f"[0-9a-f]{{{_LENGTH}}}")


def images_folder(export: Path) -> Path:
    return export.with_name(export.stem + _FOLDER_ENDING)


def image_name(jpeg: bytes) -> str:
    """An image that is named by its content shows whether it was edited, and tells nothing of its photo's name."""
    return f"{hashlib.sha256(jpeg).hexdigest()[:_LENGTH]}.jpg"


def is_exported(file: File) -> bool:
    """By its name alone, for when its folder has no marker. Only a file that could be one is read."""
    if not (_STEM.fullmatch(file.name.stem) and file.name.parent.name.endswith(_FOLDER_ENDING)):
        return False
    try:
        return image_name(file.path.read_bytes()).startswith(file.name.stem)
    except OSError:
        return False
