"""Of all the files in some folders, each photo once, and for every other picture the reason why it is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from . import set_aside
from .digests import file_digest
from .exported import EXPORT_MARKER
from .file_names import PHOTO_SUFFIXES, RAW_SUFFIXES, File, folded, is_picture, without_number
from .pictures import Catalogue, Picture
from .takeout import album_of

# A file, and the folder that the user named to get it. None if they named the file itself, which is then always told.
Found = tuple[File, Path | None]
T = TypeVar("T")

UNOPENED = "no permission to open"
_ORIGINAL = "an edited copy is told instead"
_COPY = "the same photo is told from another folder"
_OTHER_FORMAT = "the same photo is told in another format"
_RAW = "raw, which cannot be read; export as JPEG"
_UNKNOWN_FORMAT = "in a format that cannot be read; export as JPEG"

_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_MOST_NAMED = 20


@dataclass(frozen=True)
class Sifted:
    photos: list[Picture]
    left_out: dict[Path, str]

    def remarks(self, name_of: Callable[[Path], Path]) -> list[str]:
        """A sentence for each reason, which counts and names the files."""
        remarks = []
        for reason, paths in _grouped(self.left_out, self.left_out.get).items():
            kind = ("folder" if reason == UNOPENED else "picture") + "s" * (len(paths) > 1)
            remarks.append(f"Left out {len(paths):,} {kind} ({reason}): {_listed(list(map(name_of, paths)))}")
        if damaged := [name_of(photo.path) for photo in self.photos if photo.sidecar and photo.sidecar.damaged]:
            remarks.append(f"A JSON sidecar cannot be read, so its time and description are lost: {_listed(damaged)}")
        return remarks


def sift(found: Sequence[Found], beside: Iterable[File] = ()) -> Sifted:
    """`beside` are further files, which are not told but may be the sidecars of those that are."""
    exports = {file.name.parent for file, _ in found if file.name.name == EXPORT_MARKER}
    by_folder = cache(lambda folder, named: set_aside.by_folder(folder, named, exports))
    left_out: dict[Path, str] = {}
    kept = []
    for file, named in found:
        if not (named and (why := by_folder(file.name.parent, named) or set_aside.by_file(file, named))):
            kept.append((file, named))
        elif is_picture(file.name):
            left_out[file.path] = why

    catalogue = Catalogue(list(dict.fromkeys([*(file for file, _ in kept), *beside])))
    pictures = [(catalogue.picture(file), named) for file, named in kept if not named or is_picture(file.name)]
    in_folders = {picture: named for picture, named in pictures if named}
    named_folders = set(in_folders.values())
    reasons: dict[Picture, str] = {}
    for folder, together in _grouped(in_folders, lambda picture: picture.name.parent).items():
        reasons |= set_aside.by_sidecar(together, is_named=folder in named_folders)
    for rule in (_unreadable, _repeated, _in_two_formats):
        reasons |= rule([picture for picture in in_folders if picture not in reasons])

    photos = [picture for picture, named in pictures if not (named and picture in reasons)]
    left_out |= {picture.path: reasons[picture] for picture in in_folders if picture in reasons}
    told = {photo.path for photo in photos}
    return Sifted(photos, {path: reason for path, reason in left_out.items() if path not in told})


def _unreadable(pictures: list[Picture]) -> dict[Picture, str]:
    readable = {picture for picture in pictures if picture.name.suffix.lower() in PHOTO_SUFFIXES}
    edited = {original for picture in readable for original in picture.originals}
    reasons = {}
    for picture in set(pictures) - readable:
        if picture in edited or readable.intersection(picture.namesakes):
            reasons[picture] = _OTHER_FORMAT
        else:
            reasons[picture] = _RAW if picture.name.suffix.lower() in RAW_SUFFIXES else _UNKNOWN_FORMAT
    return reasons


def _repeated(pictures: list[Picture]) -> dict[Picture, str]:
    """Originals of edited copies, and all but one of the copies that a photo has in several folders."""
    reasons = {original: _ORIGINAL for picture in pictures for original in picture.originals}
    sizes = Counter(album_of(picture.name.parent) for picture in pictures)

    def likeness_to_a_year(picture: Picture) -> tuple[bool, int]:
        """Takeout puts each photo in its year's folder too, and an album is the better chapter."""
        return bool(_YEAR.search(picture.name.parent.name)), sizes[album_of(picture.name.parent)]

    for copies in _copies(pictures):
        if any(copy in reasons for copy in copies):
            reasons |= dict.fromkeys(copies, _ORIGINAL)
        else:
            best = min(copies, key=likeness_to_a_year)
            best.copies = [copy for copy in copies if copy.name.parent != best.name.parent]
            reasons |= dict.fromkeys(best.copies, _COPY)
    return {picture: reasons[picture] for picture in pictures if picture in reasons}


def _copies(pictures: list[Picture]) -> list[list[Picture]]:
    """Those that agree in name, but for a number, and in content. Only files that could agree are read."""
    groups = [pictures]
    for key in (lambda picture: without_number(folded(picture.name.stem))[0], _size, _digest):
        groups = [alike for group in groups for alike in _grouped(group, key).values() if _in_several_folders(alike)]
    return groups


def _in_several_folders(pictures: list[Picture]) -> bool:
    return len(pictures) > 1 and len({picture.name.parent for picture in pictures}) > 1


def _size(picture: Picture) -> Hashable:
    """A file that is empty or cannot be read is like no other, and is for the photo's reader to report."""
    try:
        return picture.path.stat().st_size or picture
    except OSError:
        return picture


def _digest(picture: Picture) -> Hashable:
    try:
        return file_digest(picture.path)
    except OSError:
        return picture


def _in_two_formats(pictures: list[Picture]) -> dict[Picture, str]:
    """Such as a HEIC and the JPEG that was made of it. The first is told."""
    reasons, earlier = {}, set[Picture]()
    for picture in pictures:
        if any(other in earlier and picture.moment and other.moment == picture.moment for other in picture.namesakes):
            reasons[picture] = _OTHER_FORMAT
        earlier.add(picture)
    return reasons


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _listed(names: list[Path]) -> str:
    """Where there are too many to read, their folders stand for them."""
    for depth in range(max(1, *(len(name.parts) for name in names)), 0, -1):
        counts = Counter((Path(*name.parts[:depth]).as_posix(), len(name.parts) > depth) for name in names)
        if len(counts) <= _MOST_NAMED:
            break
    shown = list(counts.items())[:_MOST_NAMED]
    listed = ", ".join(f"{count:,} in {name}/" if is_folder else name for (name, is_folder), count in shown)
    rest = len(names) - sum(count for _, count in shown)
    return f"{listed} and {rest:,} more" if rest else listed
