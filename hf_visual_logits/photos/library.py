"""Photos as their owner keeps them: in order, in chapters, and with what the owner wrote about them."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from itertools import groupby
from pathlib import Path

from ..text.prefixes import shared_length
from .folders import find_photos
from .pictures import Picture
from .places import place_names
from .sifting import Sifted
from .takeout import album_of
from .written_times import since_1970

Place = str | os.PathLike[str]

_CAMERA_FOLDER = re.compile(r"DCIM|\d{3}[A-Z_][A-Z0-9_]{4}")  # Such as 100APPLE, which is no name for a chapter.
_DAY_BEGINS = timedelta(hours=4)  # A party that goes on past midnight stays in its day.
_FARTHEST_ZONE, _ZONE_STEP = timedelta(hours=14), timedelta(minutes=15)


@dataclass(frozen=True)
class Taken:
    time: datetime  # in the zone where the photo was taken, as far as that is known
    is_file_time: bool  # The photo has no time of its own, and copying a file often changes this one.

    @property
    def day(self) -> date | None:
        return None if self.is_file_time else (self.time - _DAY_BEGINS).date()


@dataclass(frozen=True)
class LibraryPhoto:
    path: Path
    name: str  # its path from the folder that holds all the photos, such as "day1/pier.jpg"
    chapter: str  # its subfolder or its day; "" if it has neither
    note: str | None
    favourite: bool
    is_dated: bool  # False if it has only its file's time
    date: str | None = None  # its day, such as "2024-06-01"
    place: str | None = None  # such as "Lisbon, Portugal"


@dataclass(frozen=True)
class Library:
    photos: tuple[LibraryPhoto, ...]
    has_chapters: bool  # False if there is only one, or if the photos' order goes back and forth between them
    remarks: tuple[str, ...]  # what the owner should know about what is left out and about the order, as sentences
    left_out: dict[Path, str] = field(hash=False)  # every picture in the folders that is not among the photos, and why


def read_library(places: Place | Sequence[Place], by_time: bool = False, *, find_towns: bool = True) -> Library:
    """The photos and folders in the order given, and each folder's photos by name, or else all by the time taken.

    Without `find_towns`, no photo has a `place`, which saves loading the list of towns.
    """
    given = [Path(places)] if isinstance(places, str | os.PathLike) else list(map(Path, places))
    if not given:
        raise ValueError("an album needs at least one photo")
    return library_of(find_photos(given), _namer(given), any(place.is_dir() for place in given), by_time, find_towns)


def library_of(
    sifted: Sifted, name_of: Callable[[Path], Path], has_folders: bool, by_time: bool = False, find_towns: bool = True
) -> Library:
    """Subfolders are chapters only if the owner gave folders, as opposed to photos from here and there."""
    pictures = sifted.photos
    found = list(zip(pictures, [name_of(picture.path) for picture in pictures], times_taken(pictures), strict=True))
    if by_time:
        found.sort(key=lambda photo: photo[-1].time)

    times = [taken for *_, taken in found]
    folders = _folders([name for _, name, _ in found]) if has_folders and found else []
    ways = [chapters for chapters in (folders, _days(times)) if len(set(chapters)) > 1]
    chapters = next(filter(in_runs, ways), ways[0] if ways else [""] * len(found))
    towns = place_names([picture.position if find_towns else None for picture, *_ in found])
    photos = tuple(
        LibraryPhoto(
            picture.path,
            name.as_posix(),
            chapter,
            picture.note,
            picture.favourite,
            is_dated=not taken.is_file_time,
            date=taken.day.isoformat() if taken.day else None,
            place=town,
        )
        for (picture, name, taken), chapter, town in zip(found, chapters, towns, strict=True)
    )
    remarks = sifted.remarks(name_of) + (_about_file_times(times) if by_time else [])
    if folders and not by_time and not in_runs(chapters):
        remarks.append("In the order of their names the photos' days are mixed. Order them by time to get chapters.")
    return Library(photos, bool(ways) and in_runs(chapters), tuple(remarks), sifted.left_out)


def _namer(given: list[Path]) -> Callable[[Path], Path]:
    try:
        root = Path(os.path.commonpath([(place if place.is_dir() else place.parent).absolute() for place in given]))
    except ValueError:  # They are on several drives.
        return lambda photo: photo
    return lambda photo: photo.absolute().relative_to(root)


def _folders(names: list[Path]) -> list[str]:
    """Each photo's subfolder, without what all of them share, such as "Takeout/Google Photos"."""
    albums = (album_of(name.parent) for name in names)
    folders = [tuple(part for part in album.parts if not _CAMERA_FOLDER.fullmatch(part)) for album in albums]
    shared = shared_length(*folders)
    return [" / ".join(folder[shared:]) for folder in folders]


def _days(times: list[Taken]) -> list[str]:
    """A photo with no time of its own goes with the one before it."""
    days = [taken.day for taken in times]
    day = next(filter(None, days), None)
    return [f"{day.day} {day:%B %Y}" if (day := own or day) else "" for own in days]


def in_runs(chapters: Sequence[str]) -> bool:
    """Whether the photos never go back to a chapter that they have left."""
    return len(list(groupby(chapters))) == len(set(chapters))


def _about_file_times(times: list[Taken]) -> list[str]:
    if not (undated := sum(taken.is_file_time for taken in times)):
        return []
    some = f"{undated} of the {len(times)} photos" if undated < len(times) else "these photos"
    return [f"Only file times could place {some}, so the order may be wrong: copying a file often changes its time."]


def times_taken(photos: Sequence[Picture]) -> list[Taken]:
    """From Takeout's sidecar, or else the photo's metadata or name, or else the file.

    A time that names no zone gets that of the nearest photo that does, such as a phone's beside a camera's.
    """
    recorded = [_recorded(photo.own_time, photo.sidecar_time) for photo in photos]
    zoned = sorted((time for time, has_zone in recorded if time and has_zone), key=_on_the_clock)
    taken = []
    for photo, (time, has_zone) in zip(photos, recorded, strict=True):
        known = time or _file_time(photo)
        if not has_zone:
            zone = _nearest_zone(known, zoned)
            known = known.astimezone(zone) if known.tzinfo else known.replace(tzinfo=zone)
        taken.append(Taken(known, is_file_time=time is None))
    return taken


def _recorded(clock: datetime | None, sidecars: datetime | None) -> tuple[datetime | None, bool]:
    """The time, and whether it is in the zone where the photo was taken. A sidecar's is in UTC."""
    has_zone = clock is not None and clock.tzinfo is not None and clock.tzinfo is not UTC
    if sidecars is None or clock is None:
        return sidecars or clock, has_zone
    if clock.tzinfo:
        return sidecars.astimezone(clock.tzinfo), has_zone
    ahead = clock.replace(microsecond=0) - _on_the_clock(sidecars)
    if abs(ahead) <= _FARTHEST_ZONE and not ahead % _ZONE_STEP:
        return sidecars.astimezone(timezone(ahead)), True
    return sidecars, False


def _file_time(photo: Picture) -> datetime:
    seconds = photo.path.stat().st_mtime if photo.path.exists() else 0
    return since_1970(seconds) or datetime(1970, 1, 1, tzinfo=UTC)


def _nearest_zone(time: datetime, zoned: list[datetime]) -> tzinfo | None:
    """`zoned` is in the order of its clocks. If it is empty, this computer's zone."""
    clock = _on_the_clock(time)
    at = bisect_left(zoned, clock, key=_on_the_clock)
    if neighbours := zoned[max(at - 1, 0) : at + 1]:
        return min(neighbours, key=lambda other: abs(_on_the_clock(other) - clock)).tzinfo
    with suppress(OSError):  # Windows knows no zone before 1970.
        return time.astimezone().tzinfo
    return UTC


def _on_the_clock(time: datetime) -> datetime:
    return time.replace(tzinfo=None)
