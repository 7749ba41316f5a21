"""Stories on disk. Each is a folder with `story.json` and its uploads, whose names are our own.

Only `story.json` is ever written again, and it is replaced in one step, so a kill leaves the old story or the new one.
An upload is on disk before the story names it, and a file that the story does not name can be deleted.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from threading import RLock
from typing import IO

from filelock import FileLock, Timeout
from platformdirs import user_data_path
from pydantic import TypeAdapter

from ..formats.outputs import write_whole
from ..formats.versions import check_version
from . import limits
from .board import Board, Card

FORMAT_VERSION = 1

_RECORD, _LOCK, _SIDECAR = "story.json", "lock", ".sidecar"
_ID = re.compile(r"[0-9a-f]{32}")
_log = logging.getLogger(__name__)


class NoRoomError(ValueError):
    """Further files would be refused too."""


@dataclass(frozen=True)
class Record:
    owner: str  # a digest of its browser's cookie
    folder: str | None  # the one that the studio was started on, if the story has its photos
    board: Board
    arrivals: tuple[Card, ...] = ()  # uploads that are not on the board yet


@dataclass(frozen=True)
class Entry:
    """A story as it is listed."""

    id: str
    owner: str
    folder: str | None
    title: str
    photos: int
    changed: float  # seconds since 1970


_RECORDS = TypeAdapter(Record)


def stories_folder() -> Path:
    return Path(os.environ.get("HF_VISUAL_LOGITS_STUDIO") or user_data_path("hf-visual-logits", False) / "studio")


class Store:
    """All stories. Several studios may share it."""

    def __init__(self, root: Path) -> None:
        self.root, self.lock = root.resolve(), RLock()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in self.folders():
            if not (path / _RECORD).exists():  # A kill came before its first save, or while it was being deleted.
                with suppress(ValueError):
                    self.place(path.name).hold().delete()

    def place(self, id: str | None = None) -> "Place":
        return Place(self, self.root / (id or token_hex(16)))

    def folders(self) -> list[Path]:
        return [path for path in self.root.iterdir() if _ID.fullmatch(path.name) and path.is_dir()]

    def entries(self) -> list[Entry]:
        """The last one changed comes first."""
        found = filter(None, (self.entry(path.name) for path in self.folders()))
        return sorted(found, key=lambda entry: -entry.changed)

    def entry(self, id: str) -> Entry | None:
        if _ID.fullmatch(id):
            with suppress(FileNotFoundError):
                state = (self.root / id / _RECORD).stat()
                return _entry(self.root / id, state.st_mtime, (state.st_ino, state.st_size))
        return None

    def size(self) -> int:
        return sum(map(size_of, self.folders()))

    def check_room(self, size: int) -> None:
        if self.size() + size > limits.STUDIO_BYTES:
            raise NoRoomError(f"The studio keeps up to {_in_mb(limits.STUDIO_BYTES)}. Delete a story to make room.")


class Place:
    """One story's folder, which is made when something is first written. One studio holds it at a time."""

    def __init__(self, store: Store, path: Path) -> None:
        self.id, self.path, self._store = path.name, path, store
        self._lock = FileLock(path / _LOCK, timeout=0, thread_local=False)
        self._is_closed = False

    @property
    def is_saved(self) -> bool:
        return (self.path / _RECORD).exists()

    def hold(self) -> "Place":
        if self._is_closed:
            raise ValueError("This story has been closed or deleted. Reload the page.")
        with self._store.lock:
            if not self.path.exists():
                if len(self._store.folders()) >= limits.STORIES:
                    raise NoRoomError(f"The studio keeps up to {limits.STORIES:,} stories. Delete one to make room.")
                self.path.mkdir(mode=0o700)
            try:
                if not self._lock.is_locked:
                    self._lock.acquire()
            except Timeout:
                raise ValueError("That story is open in another studio. Stop that studio first.") from None
        return self

    def load(self) -> Record:
        return _read(self.hold().path)

    def save(self, record: Record) -> None:
        row = _RECORDS.dump_python(record)
        for card in (*row["board"]["cards"], *row["board"]["spare"], *row["arrivals"]):
            card["photo"] = card["photo"].name if card["is_upload"] else card["photo"]  # so that the folder can move
        text = json.dumps({"format_version": FORMAT_VERSION, **row}, default=str)
        write_whole(self.hold().path / _RECORD, text.encode())

    def reserve(self, size: int, is_sidecar: bool = False) -> Path:
        """A new file for `filling`. It has its size at once, so that uploads at the same time keep to the limits."""
        most, kind = (limits.SIDECARS, "sidecars and raw files") if is_sidecar else (limits.UPLOADS, "photos")
        with self._store.lock:
            self._store.check_room(size)
            if sum(path.name.endswith(_SIDECAR) == is_sidecar for path in self.hold()._files()) >= most:
                raise NoRoomError(f"A story's uploads hold up to {most:,} {kind}.")
            if size_of(self.path) + size > limits.STORY_BYTES:
                raise NoRoomError(f"A story's uploads hold up to {_in_mb(limits.STORY_BYTES)}.")
            with (path := self.new_file(_SIDECAR * is_sidecar)).open("xb") as file:
                file.truncate(size)
        return path

    def new_file(self, suffix: str) -> Path:
        return self.hold().path / (token_hex(16) + suffix)

    def sweep(self, keep: Collection[Path | None]) -> None:
        for path in self._files():
            if path not in keep:
                with suppress(OSError):  # On Windows, a stopped job may still have it open.
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def copy(self, record: Record) -> "Place":
        """A new story with this board. It shares the uploads' bytes, where the disk has hard links."""
        uploads = {card.photo for card in record.board.all_cards if card.is_upload and card.file}
        self._store.check_room(size_of(self.path))
        other = self._store.place().hold()
        for upload in filter(None, uploads):
            try:
                (other.path / upload.name).hardlink_to(upload)
            except OSError:
                shutil.copy(upload, other.path)
        other.save(replace(record, arrivals=()))
        return other

    def delete(self) -> None:
        (self.path / _RECORD).unlink(missing_ok=True)
        self.close()
        shutil.rmtree(self.path, ignore_errors=True)  # What stays is deleted when the studio next starts.

    def close(self) -> None:
        self._is_closed = True
        self._lock.release()

    def _files(self) -> list[Path]:
        return [path for path in self.path.glob("*") if path.name not in (_RECORD, _LOCK)]


@contextmanager
def filling(path: Path) -> Iterator[IO[bytes]]:
    with path.open("r+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def size_of(folder: Path) -> int:
    size = 0
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):  # Another story is being saved or deleted.
            size += path.stat().st_size
    return size


def _read(folder: Path) -> Record:
    row = json.loads((folder / _RECORD).read_bytes())
    check_version(row["format_version"], FORMAT_VERSION, folder / _RECORD)
    for card in (*row["board"]["cards"], *row["board"]["spare"], *row["arrivals"]):
        card["photo"] = card["photo"] and folder / card["photo"]  # An owner's own photo has an absolute path.
    return _RECORDS.validate_python(row)


@lru_cache(limits.STORIES)
def _entry(folder: Path, changed: float, _version: object) -> Entry | None:
    try:
        record = _read(folder)
    except (ValueError, LookupError, TypeError) as error:
        _log.warning("The story in %s cannot be opened, and is left as it is: %s", folder, error)
        return None
    return Entry(folder.name, record.owner, record.folder, record.board.shown_title, len(record.board.cards), changed)


def _in_mb(size: int) -> str:
    return f"{size // limits.MEGABYTE:,} MB"
