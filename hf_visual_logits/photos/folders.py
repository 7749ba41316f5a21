"""The photos of a folder, and the photos of an album however it is given."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from . import set_aside
from .file_names import File
from .images import Photo, detached
from .pictures import Picture
from .sifting import UNOPENED, Found, Sifted, sift
from .takeout import in_every_part

logger = logging.getLogger(__name__)


def find_photos(places: Sequence[Path]) -> Sifted:
    """The files as they are given. For a folder, its own photos and then its subfolders', with 2 before 10."""
    found: list[Found] = []
    unopened: list[Path] = []
    resolved = cache(Path.resolve)
    for place in places:
        if place.is_dir():
            real = resolved(place)
            found += ((file, real) for file in _walk(File(real, place), set(real.parents), unopened))
        else:
            found.append((File(resolved(place.parent) / place.name, place), None))
    walked = {file.name.parent for file, named in found if named}
    sifted = sift(found, files_around({file.name.parent for file, _ in found}, walked))
    sifted.left_out.update(dict.fromkeys(unopened, UNOPENED))

    # Among several folders, one whose pictures are all left out is no mistake.
    known = {*(photo.path for photo in sifted.photos), *sifted.left_out} if sifted.photos else set()
    with_pictures = {named for file, named in found if file.path in known}
    if empty := [place for place in places if place.is_dir() and resolved(place) not in with_pictures]:
        remarks = [] if sifted.photos else sifted.remarks(Path)
        raise ValueError(". ".join([f"{empty[0]}: no photos in this folder or its subfolders", *remarks]))
    return sifted


def pictures_in(folder: Path) -> list[Picture]:
    """What is left out is logged."""
    sifted = find_photos([folder])
    for remark in sifted.remarks(lambda path: path.relative_to(folder)):
        logger.warning("%s: %s", folder, remark)
    return sifted.photos


def list_photos(folder: Path) -> list[Path]:
    return [picture.path for picture in pictures_in(folder)]


def _walk(folder: File, seen: set[Path], unopened: list[Path]) -> Iterator[File]:
    """`seen` keeps a link to a folder from leading in circles, or up and out."""
    if (real := folder.path.resolve()) in seen:
        return
    seen.add(real)
    is_subfolder = {path: path.is_dir() for path in sorted(folder.path.iterdir(), key=str)}
    files = (path for path in is_subfolder if not is_subfolder[path])
    for path in natsorted(files, key=lambda path: path.stem, alg=ns.IGNORECASE):
        yield File(folder.name / path.name, path)
    for path in natsorted(filter(is_subfolder.get, is_subfolder), key=lambda path: path.name, alg=ns.IGNORECASE):
        if set_aside.by_name(path.name):  # Its pictures are only counted, so it hides none that a link leads to.
            for inner, _, names in sorted(os.walk(path)):
                name = folder.name / Path(inner).relative_to(folder.path)
                yield from (File(name / file, Path(inner, file)) for file in sorted(names))
        elif os.access(path, os.R_OK | os.X_OK):
            yield from _walk(File(folder.name / path.name, path), seen, unopened)
        else:
            unopened.append(path)


def files_around(folders: Iterable[Path], but: Iterable[Path] = ()) -> Iterator[File]:
    """The files among which the photos of these folders may have their sidecars."""
    for folder in sorted(in_every_part(folders).difference(but)):
        with suppress(OSError):  # It is for the photo's reader to say that its folder is missing.
            yield from (File(path, path) for path in sorted(folder.iterdir(), key=str))


def is_folder(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).is_dir()


def is_collection(item: Any) -> bool:
    """Whether `item` holds photos, as opposed to being one."""
    return isinstance(item, list | tuple) or is_folder(item) or getattr(item, "ndim", 0) == 4


def photos_of(album: Any) -> list[Photo]:
    """An album is a folder, a sequence of photos or one photo. Open files are read now, while they are open."""
    if is_folder(album):
        return list(list_photos(Path(album)))
    photos = list(album) if is_collection(album) else [album]
    if not photos:
        raise ValueError("an album needs at least one photo")
    return list(map(detached, photos))
