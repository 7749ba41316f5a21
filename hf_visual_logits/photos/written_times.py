"""Times as cameras, programs and messengers write them, in metadata and in file names.

A time whose `tzinfo` is `UTC` itself names a moment, but not the zone in which the photo was taken.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

_YEARS = range(1800, 2200)  # Outside these, a time is damaged.
_CLOCK = (
    r"(?:(?:[-_T,\s]*|\s\D{1,8}\s)"  # The words are such as "at" and "à".
    r"(?P<hour>\d\d|\d(?=\D))(?P<colon>[-_.:h]?)(?P<minute>[0-5]\d)"
    r"(?:(?:(?P=colon)|m)(?P<second>[0-5]\d)(?P<fraction>[.,]\d+|\d{3})?\d*|(?<=\D\d\d)|(?<=\D\d{4}))"
    r"(?:[\s_]?(?P<half>[AP])\.?M\b)?)?(?!\d)"
)
_YEAR_FIRST = re.compile(
    rf"(?<!\d)(?P<year>\d{{4}})(?P<mark>[-_.:/ ]?)(?P<month>\d\d|(?<=\D)\d)(?P=mark)(?P<day>\d\d|(?<=\D)\d){_CLOCK}",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(
    rf"(?<!\d)(?P<day>\d\d?)(?P<mark>[-_.:/])(?P<month>\d\d?)(?P=mark)(?P<year>\d{{4}}){_CLOCK}", re.IGNORECASE
)
_ZONE = re.compile(r"\s*(?:(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?)")
_MILLISECONDS = re.compile(r"(?:^|fb_img_|mmexport|wx_camera_|img_|line_)(1\d{12})(?![\da-f])", re.IGNORECASE)
_TELEGRAMS = re.compile(r"photo_\d+@")  # Its exports put the day first.


def since_1970(seconds: float) -> datetime | None:
    """`datetime.fromtimestamp` refuses earlier times on Windows."""
    with suppress(OverflowError, ValueError):
        return _if_sound(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds))
    return None


def time_in_field(text: str, offset: str = "") -> datetime | None:
    """`offset` is the zone, where a field of its own gives that."""
    text = text.strip("\0 \t\r\n")
    if found := _YEAR_FIRST.match(text) or _YEAR_LAST.match(text):
        time = _time(found)
        return time and _in_zone(time, text[found.end() :].strip() or offset)
    with suppress(ValueError, OverflowError):
        return _if_sound(parsedate_to_datetime(text))  # With the month's name, as PNG files and C programs have it.
    return None


def time_in_name(stem: str) -> datetime | None:
    if found := _MILLISECONDS.match(stem):
        return since_1970(int(found[1]) / 1000)
    for found in (*_YEAR_FIRST.finditer(stem), *_YEAR_LAST.finditer(stem)):
        time = _time(found, day_first=bool(_TELEGRAMS.match(stem)))
        if time and time.year <= datetime.now().year + 1:
            return time.replace(tzinfo=UTC) if stem.upper().startswith("PXL_") else time  # A Pixel names by UTC.
    return None


def _time(found: re.Match[str], day_first: bool = False) -> datetime | None:
    """Noon for a date alone. None for 04/06/2024, which is one day in America and another in Europe."""
    year, month, day = (int(found[part]) for part in ("year", "month", "day"))
    if found.re is _YEAR_LAST and not (day_first or found["mark"] == "."):
        if day != month and max(day, month) <= 12:
            return None
        month, day = sorted((month, day))
    try:
        date = datetime(year, month, day, 12)
    except ValueError:
        return None
    hour = int(found["hour"] or 24)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "P")
    if hour > 23 or not (found["second"] or found["colon"] in (":", "h", ".")):  # In 20240602_0001 it is a counter.
        return _if_sound(date)
    fraction = timedelta(seconds=float("0." + (found["fraction"] or "0").lstrip(".,")))
    time = _if_sound(date.replace(hour=hour, minute=int(found["minute"]), second=int(found["second"] or 0)))
    return time and time + fraction


def _in_zone(time: datetime, text: str) -> datetime:
    zone = _ZONE.match(text)
    assert zone  # Every part is optional.
    if not zone["sign"]:
        return time.replace(tzinfo=UTC) if zone["utc"] else time
    ahead = timedelta(hours=int(zone["hours"]), minutes=int(zone["minutes"] or 0))
    # Without a name, a zone of +00:00 would be `UTC` itself.
    return time.replace(tzinfo=timezone(ahead if zone["sign"] == "+" else -ahead, zone[0].strip()))


def _if_sound(time: datetime) -> datetime | None:
    return time if time.year in _YEARS else None
