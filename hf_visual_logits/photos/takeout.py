"""A Google Takeout export: the parts that it comes in, and the JSON sidecar that it keeps for each photo."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from ..text.files import fold_keys, read_json
from .file_names import File, cut, folded, without_number
from .places import Position, position_at
from .written_times import since_1970

_PART = re.compile(r"takeout(?:[-_ ]?\(?\d[\w-]*\)?)?", re.IGNORECASE)  # Takeout, Takeout 2, takeout-20240601T1Z-002
_OWN_KEYS = {"phototakentime", "creationtime", "trashed", "inlockedfolder"}


@dataclass(frozen=True)
class Sidecar:
    title: str = ""  # the photo's name before it was cut or numbered
    time: datetime | None = None
    description: str = ""
    favourite: bool = False
    trashed: bool = False
    locked: bool = False
    damaged: bool = False
    position: Position | None = None


@lru_cache(maxsize=1024)
def album_of(folder: Path) -> Path:
    """The same for an album's folder in each part of an export. Any other folder stands for itself."""
    part = _part_of(folder)
    return folder.relative_to(part) if part else folder


def in_every_part(folders: Iterable[Path]) -> set[Path]:
    """These folders, and their namesakes in the parts of the export that were unpacked beside theirs."""
    found, others = set(folders), {}
    for folder in list(found):
        if part := _part_of(folder):
            if part not in others:
                others[part] = [
                    *_parts_in(part.parent),
                    *(other / part.name for other in _parts_in(part.parent.parent)),
                ]
            found.update(other / album_of(folder) for other in others[part])
    return found


def _part_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if _PART.fullmatch(above.name)), None)


def _parts_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("[Tt]akeout*") if _PART.fullmatch(path.name)]


class Sidecars:
    """The sidecars among some files."""

    def __init__(self, files: Iterable[File]) -> None:
        self._sidecars: dict[Path, dict[str, Path]] = defaultdict(dict)  # by folder and stem
        self._others: dict[Path, set[str]] = defaultdict(set)
        for name, path in files:
            if name.suffix.lower() == ".json":
                self._sidecars[name.parent][folded(name.stem)] = path
            else:
                self._others[name.parent].add(folded(name.name))
        self._folders: dict[Path, list[Path]] = defaultdict(list)  # by album
        for folder in self._sidecars:
            self._folders[album_of(folder)].append(folder)

    def of(self, photo: Path, originals: Iterable[str] = ()) -> Sidecar | None:
        """From its own folder, or else from another part. An edited copy shares that of one of its `originals`."""
        own, folders = folded(photo.name), self._folders.get(album_of(photo.parent), [])
        # A sidecar that lies beside a photo of this name is that photo's, as in another person's export.
        elsewhere = [folder for folder in folders if own not in self._others[folder]]
        for name in (own, *originals):
            for folder in [photo.parent, *elsewhere] if folders else []:
                if sidecar := _find(Path(name), self._sidecars[folder]):
                    return sidecar
        return None


def _find(photo: Path, sidecars: dict[str, Path]) -> Sidecar | None:
    if not (stem := next((stem for stem in _sidecar_stems(photo) if stem in sidecars), None)):
        return None
    if photo.stem.startswith(stem) and stem != photo.stem:  # Long names that begin alike differ only by a number.
        numbered = takewhile(sidecars.__contains__, (f"{stem}({number})" for number in count(1)))
        for other in filter(None, (_read(sidecars[name]) for name in numbered)):
            if folded(other.title) == photo.name or folded(other.title).startswith(photo.stem):
                first = _read(sidecars[stem])
                return first if first and folded(first.title).startswith(photo.stem) else other
    return _read(sidecars[stem])


def _sidecar_stems(photo: Path) -> Iterator[str]:
    """`a(1).jpg` has `a.jpg.supplemental-metadata(1).json`, cut short anywhere, or in older exports `a.jpg(1).json`."""
    for base, number in dict.fromkeys([(photo.stem, ""), without_number(photo.stem)]):
        name = base + photo.suffix
        whole = f"{name}.supplemental-metadata"
        yield from (whole[:length] + number for length in range(len(whole), len(cut(name)) - 1, -1))
        yield folded(cut(unicodedata.normalize("NFD", name))) + number  # A Mac's accents count by themselves.
        yield f"{base}.supplemental-metadata{number}"  # A photo that was uploaded without an extension.
    yield photo.stem


def _read(path: Path) -> Sidecar | None:
    """None for another program's file."""
    try:
        ((_, row),) = read_json(path)
    except (OSError, ValueError):
        return Sidecar(damaged=True)
    fields = fold_keys(row)
    if not _OWN_KEYS & fields.keys():
        return None
    title, description = (text if isinstance(text := fields.get(key), str) else "" for key in ("title", "description"))
    favourite, trashed, locked = (
        str(fields.get(key)).lower() in ("true", "1") for key in ("favorited", "trashed", "inlockedfolder")
    )
    time = _time(fields.get("phototakentime"))
    position = _position(fields.get("geodata")) or _position(
        fields.get("geodataexif")
    )  # The owner may correct the first.
    return Sidecar(title, time, description, favourite, trashed, locked, position=position)


def _position(field: Any) -> Position | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError):
        degrees = fold_keys(field)
        return position_at(float(degrees["latitude"]), float(degrees["longitude"]))
    return None


def _time(field: Any) -> datetime | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if seconds := float(fold_keys(field)["timestamp"]):
            return since_1970(seconds)
    return None
