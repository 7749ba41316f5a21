"""When photos were taken, on one time line although cameras, phones and exports each keep time their own way."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from PIL import ExifTags, Image

from .image_files import UNREADABLE, exif_of, open_image
from .takeout import Sidecar

_Tag = ExifTags.Base
_CLOCKS = (
    (_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal),
    (_Tag.DateTimeDigitized, _Tag.OffsetTimeDigitized),
    (_Tag.DateTime, _Tag.OffsetTime),
)
_FARTHEST_ZONE, _ZONE_STEP = timedelta(hours=14), timedelta(minutes=15)
_YEARS = range(1800, 9999)  # Outside these, a time is damaged, and shifting it between zones can overflow.


@dataclass(frozen=True)
class Taken:
    time: datetime  # in the zone where the photo was taken, as far as that is known
    is_file_time: bool  # The photo has no time of its own, and copying a file often changes this one.


def times_taken(photos: Sequence[Path], sidecars: Sequence[Sidecar]) -> list[Taken]:
    """From the sidecar, or else the EXIF data, or else the file.

    A time that names no zone gets that of the nearest photo that does, such as a phone's beside a camera's.
    """
    recorded = [_recorded(photo, sidecar) for photo, sidecar in zip(photos, sidecars, strict=True)]
    zoned = sorted((time for time, has_zone in recorded if time and has_zone), key=_on_the_clock)
    taken = []
    for photo, (time, has_zone) in zip(photos, recorded, strict=True):
        known = time or _file_time(photo)
        if not has_zone:
            zone = _nearest_zone(known, zoned)
            known = known.astimezone(zone) if known.tzinfo else known.replace(tzinfo=zone)
        taken.append(Taken(known, is_file_time=time is None))
    return taken


def _recorded(photo: Path, sidecar: Sidecar) -> tuple[datetime | None, bool]:
    """The time, and whether it is in the zone where the photo was taken. A sidecar's is in UTC."""
    clock = _exif_time(photo)
    if sidecar.time is None:
        return clock, bool(clock and clock.tzinfo)
    if clock and clock.tzinfo:
        return sidecar.time.astimezone(clock.tzinfo), True
    if clock and abs(ahead := clock - _on_the_clock(sidecar.time)) <= _FARTHEST_ZONE and not ahead % _ZONE_STEP:
        return sidecar.time.astimezone(timezone(ahead)), True
    return sidecar.time, False


def _exif_time(photo: Path) -> datetime | None:
    tags: dict[int, object] = {}
    with suppress(Image.DecompressionBombError, *UNREADABLE), photo.open("rb") as file:
        exif = exif_of(open_image(file))
        tags[_Tag.DateTime] = exif.get(_Tag.DateTime)
        tags |= exif.get_ifd(ExifTags.IFD.Exif)
    for clock, offset in _CLOCKS:
        stamp = str(tags.get(clock))[:19]
        for text, form in (
            (f"{stamp} {str(tags.get(offset))[:6]}", "%Y:%m:%d %H:%M:%S %z"),
            (stamp, "%Y:%m:%d %H:%M:%S"),
        ):
            with suppress(ValueError):
                if (time := datetime.strptime(text, form)).year in _YEARS:
                    return time
    return None


def _file_time(photo: Path) -> datetime:
    return datetime.fromtimestamp(photo.stat().st_mtime if photo.exists() else 0, UTC)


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
