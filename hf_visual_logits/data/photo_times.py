"""When photos were taken, on one time line although cameras, phones and exports each keep time their own way."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from .pictures import Picture
from .written_times import since_1970

_FARTHEST_ZONE, _ZONE_STEP = timedelta(hours=14), timedelta(minutes=15)


@dataclass(frozen=True)
class Taken:
    time: datetime  # in the zone where the photo was taken, as far as that is known
    is_file_time: bool  # The photo has no time of its own, and copying a file often changes this one.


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
