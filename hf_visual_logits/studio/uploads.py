"""Files that the browser has sent. Each stays on disk for as long as a card, or a step to undo, holds it."""

from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex
from threading import Lock
from weakref import WeakSet, finalize

from ..photos.file_names import PHOTO_SUFFIXES
from . import limits


class NoRoomError(ValueError):
    """Further files would be refused too."""


class Upload:
    """Its name on disk is our own, so nothing that a visitor types reaches the file system."""

    def __init__(self, folder: Path, owner: str, is_sidecar: bool) -> None:
        self.path, self.owner, self.is_sidecar, self.size = folder / token_hex(16), owner, is_sidecar, 0
        self.path.touch()
        finalize(self, self.path.unlink, missing_ok=True)

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


class Uploads:
    """All tabs' files, within the limits for each tab and for the studio."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: WeakSet[Upload] = WeakSet()
        self._lock = Lock()

    def begin(self, owner: str, is_sidecar: bool = False) -> Upload:
        most, kind = (limits.TAB_SIDECARS, "sidecars and raw files") if is_sidecar else (limits.TAB_FILES, "photos")
        with self._lock:
            if sum(file.owner == owner and file.is_sidecar == is_sidecar for file in self._files) >= most:
                raise NoRoomError(f"A tab holds up to {most} {kind}.")
            self._files.add(upload := Upload(self.folder, owner, is_sidecar))
        return upload

    def append(self, upload: Upload, content: bytes) -> None:
        with self._lock:
            if _size(file for file in self._files if file.owner == upload.owner) + len(content) > limits.TAB_BYTES:
                raise NoRoomError(f"A tab holds up to {limits.TAB_BYTES // limits.MEGABYTE:,} MB of photos.")
            if _size(self._files) + len(content) > limits.STUDIO_BYTES:
                raise NoRoomError("The studio has no room for more photos.")
            upload.size += len(content)
        with upload.path.open("ab") as file:
            file.write(content)


def is_story(name: str) -> bool:
    """A JSON file that came in a folder is a photo's sidecar."""
    return name.lower().endswith(".json") and "/" not in name


def is_photo(name: str) -> bool:
    """A file that was chosen by itself is always tried. A folder brings sidecars and raw files too."""
    if "/" not in name:
        return not is_story(name)
    return Path(name).suffix.lower() in PHOTO_SUFFIXES and "/." not in name


def check_size(name: str, size: int) -> None:
    if size > (most := limits.STORY_BYTES if is_story(name) else limits.PHOTO_BYTES):
        raise ValueError(f"{name}: larger than the limit of {most // limits.MEGABYTE} MB")


def _size(files: Iterable[Upload]) -> int:
    return sum(file.size for file in files)
