"""When and where a photo was taken, and what its owner wrote about it, from its EXIF, IPTC and XMP data."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import ExifTags, Image
from PIL.IptcImagePlugin import getiptcinfo

from .image_files import UNREADABLE, exif_of, open_image
from .places import Position, position_at
from .written_times import time_in_field

_Tag, _Gps = ExifTags.Base, ExifTags.GPS
_IPTC_TITLE, _IPTC_DATE, _IPTC_TIME, _IPTC_CAPTION = (2, 5), (2, 55), (2, 60), (2, 120)
_XMP_TAKEN = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
    "{http://ns.adobe.com/exif/1.0/}DateTimeDigitized",
)
_XMP_DESCRIPTION, _XMP_TITLE = (f"{{http://purl.org/dc/elements/1.1/}}{name}" for name in ("description", "title"))
_XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

# What cameras, phones and programs fill in by themselves.
_NOT_THE_OWNERS = re.compile(
    r"""(?-i: (\S+\ ){0,4}(DIGITAL\ (STILL\ )?CAMERA|Digital\ (Still\ )?Camera) | \S+\ CAMERA)
    | (sony\ )?dsc | samsung(\ camera\ pictures)? | exif.jpeg.* | <.*> | \{.*\} | dcim([\\/].*)?
    | default | untitled | none | image | picture | photo | camera | screenshot | binary\ comment | user\ comments?
    | (created|processed|made|edited)\ (with|by|using)\ (the\ )?(gimp|vsco|snapseed|picsart|photoshop)\b.*
    | lead\ technologies.* | creator:\ gd-jpeg.* | (r?hdr|sdr|dav|mde|cof|ptr|nor|oznor|btr|fbt|edf|rpt)(soft)?
    | .*\.(jpe?g|heic|png|tiff?|dng) | (?a:[a-z]*[_\d][\w.-]*)  # a file's name, or a code
    | ([^;:=]*[:=][^;]*;){2}.*  # a list of settings
    | [\W\d_]*""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_DESCRIPTION = 2000  # IPTC's limit for a caption. What is longer is a program's data.


@dataclass(frozen=True)
class Metadata:
    taken: datetime | None = None
    saved: datetime | None = None  # An editor sets this anew.
    descriptions: tuple[str, ...] = ()  # the likeliest first
    camera: tuple[str, ...] = ()  # its make and its model
    position: Position | None = field(default=None, repr=False)


def read_metadata(photo: Path, xmp_sidecar: Path | None = None) -> Metadata:
    """A sidecar goes first, since corrections are kept there. A block that cannot be read says nothing."""
    exif: dict[int, Any] = {}
    iptc: dict[tuple[int, int], Any] = {}
    info: dict[Any, Any] = {}
    position = None
    beside: dict[str, str] = {}
    with suppress(Image.DecompressionBombError, *UNREADABLE), photo.open("rb") as file:
        image = open_image(file)
        tags, info = exif_of(image), image.info
        with suppress(*UNREADABLE):
            iptc = getiptcinfo(image) or {}
        position = _position(tags)
        exif |= {tag: tags.get(tag) for tag in tags}
        exif |= tags.get_ifd(ExifTags.IFD.Exif)
    if xmp_sidecar:
        with suppress(OSError):
            beside = _xmp(xmp_sidecar.read_bytes())
    inside = _xmp(info.get("xmp"))

    def clock(tag: int, offset: int) -> datetime | None:
        return time_in_field(_text(exif.get(tag)), _text(exif.get(offset)))

    original = clock(_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal)
    corrected = _xmp_time(beside)
    if original and corrected and not corrected.tzinfo:
        corrected = corrected.replace(tzinfo=original.tzinfo)
    taken = (
        corrected
        or original
        or _xmp_time(inside)
        or time_in_field(f"{_text(iptc.get(_IPTC_DATE))} {_text(iptc.get(_IPTC_TIME))}")
        or clock(_Tag.DateTimeDigitized, _Tag.OffsetTimeDigitized)
        or time_in_field(_text(info.get("Creation Time")))
    )
    camera = (_text(exif.get(_Tag.Make)), _text(exif.get(_Tag.Model)))
    descriptions = (
        *(xmp.get(_XMP_DESCRIPTION, "") for xmp in (beside, inside)),
        *map(_text, (iptc.get(_IPTC_CAPTION), exif.get(_Tag.ImageDescription), info.get("Description"))),
        *(_windows_text(exif.get(tag)) for tag in (_Tag.XPComment, _Tag.XPTitle, _Tag.XPSubject)),
        *(xmp.get(_XMP_TITLE, "") for xmp in (beside, inside)),
        _text(iptc.get(_IPTC_TITLE)),
        "" if any(camera) else _comment(exif.get(_Tag.UserComment)),  # Cameras keep their own records there.
    )
    saved = clock(_Tag.DateTime, _Tag.OffsetTime)
    return Metadata(taken, saved, tuple(filter(None, descriptions)), camera, position)


def owners_words(description: str, camera: tuple[str, ...]) -> str | None:
    """The description on one line, unless no person wrote it."""
    text = " ".join(description.split())
    names = {name.lower() for name in (*camera, " ".join(camera))}
    is_mode = bool(names & {"huawei", "honor"}) and re.fullmatch(r"[a-z][A-Za-z]*", text)  # These note their mode.
    if is_mode or text.lower() in names or len(text) > _LONGEST_DESCRIPTION or _NOT_THE_OWNERS.fullmatch(text):
        return None
    return text


def _position(tags: Image.Exif) -> Position | None:
    def degrees(angle: int, side: int, signs: dict[str, int]) -> float:
        parts = gps[angle] if isinstance(gps[angle], tuple) else [gps[angle]]  # degrees, minutes and seconds
        return signs[_text(gps[side])[:1].upper()] * sum(float(part) / 60**at for at, part in enumerate(parts))

    with suppress(ArithmeticError, *UNREADABLE):
        gps = tags.get_ifd(ExifTags.IFD.GPSInfo)
        latitude = degrees(_Gps.GPSLatitude, _Gps.GPSLatitudeRef, {"N": 1, "S": -1})
        return position_at(latitude, degrees(_Gps.GPSLongitude, _Gps.GPSLongitudeRef, {"E": 1, "W": -1}))
    return None


def _xmp(packet: bytes | str | None) -> dict[str, str]:
    """Each property by its full name. It may be an attribute, an element, or a list with a text for each language."""
    try:
        root = ElementTree.fromstring((packet.encode() if isinstance(packet, str) else packet or b"").strip(b"\0 \r\n"))
    except (ElementTree.ParseError, *UNREADABLE):
        return {}
    properties: dict[str, str] = {}
    for element in root.iter():
        properties |= element.attrib
        if element.tag in (*_XMP_TAKEN, _XMP_DESCRIPTION, _XMP_TITLE):
            texts = sorted(element.iter(), key=lambda text: text.get(_XML_LANGUAGE) != "x-default")
            properties[element.tag] = next((text.text for text in texts if text.text and text.text.strip()), "")
    return properties


def _xmp_time(properties: dict[str, str]) -> datetime | None:
    return next(filter(None, (time_in_field(properties[name]) for name in _XMP_TAKEN if name in properties)), None)


def _text(value: Any) -> str:
    """Today's programs write UTF-8, and older ones Latin-1. Pillow takes all of EXIF's text for Latin-1."""
    text = value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return text.partition("\0")[0].strip()


def _windows_text(value: Any) -> str:
    return value.decode("utf-16-le", "ignore").partition("\0")[0] if isinstance(value, bytes) else ""


def _comment(value: Any) -> str:
    """Its first eight bytes name its encoding, but not UTF-16's byte order."""
    if not isinstance(value, bytes):
        return _text(value)
    encoding, text = value[:8], value[8:]
    if encoding == b"UNICODE\0":
        is_big_endian = text[::2].count(0) > text[1::2].count(0)
        return text.decode("utf-16-be" if is_big_endian else "utf-16", "ignore").partition("\0")[0]
    return _text(text) if encoding in (b"ASCII\0\0\0", bytes(8)) else ""
