"""What a file's name says: whether it is a picture, and of which other picture it is an edited copy."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".tif", ".tiff", ".bmp"}
    | {".heic", ".heif", ".hif", ".avif"}
)
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
PICTURE_SUFFIXES = (
    PHOTO_SUFFIXES
    | RAW_SUFFIXES
    | {".avifs", ".exr", ".hdr", ".heics", ".ico", ".insp", ".j2k", ".jp2", ".jps", ".jpx", ".jxl", ".jxr", ".mpo"}
    | {".pbm", ".pcd", ".pcx", ".pgm", ".pict", ".pnm", ".ppm", ".psb", ".psd", ".svg", ".tga", ".wdp", ".xcf"}
)
LONGEST_STEM = 46  # Takeout cuts a sidecar's name after this many UTF-16 units, and a photo's after one more.

# Takeout marks an edited copy in the account's language. Lightroom, Apple's exporters and people do much the same.
_EDITED = (
    *("edited", "edit", "adjusted", "bearbeitet", "bewerkt", "edytowane", "modifié", "modifier", "modificato"),
    *("modifica", "ha editado", "editado", "editada", "editar", "editat", "redigerad", "redigeret", "redigert"),
    *("muokattu", "upraveno", "upravené", "szerkesztett", "düzenlendi", "изменено", "змінено"),
    *("編集済み", "編集", "编辑", "已编辑", "已編輯", "편집됨", "수정됨"),
)
_EDIT_MARK = re.compile(rf"(?<=.)[-_ ]+\(?(?:{'|'.join(_EDITED)})\)?(?:[-_ ]\d+)?$")
_PHONES_EDIT_MARK = re.compile(r"(?<=^img_)e(?=\d{4})|(?<=\d)~\d+$")  # An iPhone's IMG_E1234, and Android's ~2.
_NUMBER = re.compile(r" ?\(\d+\)$")


class File(NamedTuple):
    name: Path  # where its owner keeps it
    path: Path  # where it can be read, which for an upload is elsewhere


def is_picture(name: Path) -> bool:
    """A Mac leaves `._a.jpg` beside `a.jpg` on other systems' disks, and there is no picture in it."""
    return name.suffix.lower() in PICTURE_SUFFIXES and not name.name.startswith("._")


def original_stem(name: Path) -> str:
    """The folded stem of the picture that this is an edited copy of, or else its own."""
    stem, number = without_number(folded(name.stem))
    base, _, mark = stem.rpartition("-")
    if base and mark and cut(stem) != stem and any(word.startswith(mark) for word in _EDITED):
        return base + number
    return _PHONES_EDIT_MARK.sub("", _EDIT_MARK.sub("", stem)) + number


def without_number(stem: str) -> tuple[str, str]:
    """A second file of one name gets a number, as in `a(1).jpg`."""
    base = _NUMBER.sub("", stem)
    return base, stem[len(base) :]


def cut(stem: str) -> str:
    """As much of it as Takeout keeps. An emoji counts twice."""
    return stem.encode("utf-16-le", "surrogatepass")[: 2 * LONGEST_STEM].decode("utf-16-le", "ignore")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
