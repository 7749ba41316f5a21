"""Albums files: our JSON Lines, VIST's annotations, COCO's captions, an imagefolder's metadata, or references."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..photos.digests import file_digest
from ..photos.file_names import PHOTO_SUFFIXES
from ..photos.folders import list_photos, pictures_in
from ..photos.side_by_side import check_readable
from ..text.files import fold_keys, read_json, read_texts, rows_by_id
from .annotations import coco_photos, imagefolder_as_albums, is_coco, is_imagefolder, is_vist, read_rows, vist_stories

_OWN_TEXTS = ("instruction", "opening", "title")


@dataclass(frozen=True)
class AlbumRow:
    id: str
    images: tuple[Path, ...] = ()
    references: tuple[str, ...] = ()
    other_sequences: tuple[tuple[Path, ...], ...] = ()  # VIST has them, for when a photo is broken.
    album_id: str | None = None  # VIST's name for it, by which published stories go
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # its own notes, instruction, opening and title
    ignored: tuple[str, ...] = ()  # those of the four keys that hold something else, such as a remark under "notes"


def read_albums(path: Path, images: Path | None = None) -> list[AlbumRow]:
    """`images` is the folder of a VIST or COCO file's photos. For our own format, it replaces the file's folder."""
    if images and not images.is_dir():
        raise ValueError(f"{images}: no such folder")
    rows = read_rows(path)
    if is_imagefolder(rows):
        rows = imagefolder_as_albums(rows)
    if is_coco(rows):
        albums = _from_coco(rows[0][1], path, images)
    elif is_vist(rows):
        albums = _from_vist(rows[0][1], path, images)
    else:
        albums = [_from_row(id, row, where, images or path.parent) for id, (where, row) in rows_by_id(rows).items()]
    if not albums:
        raise ValueError(f"{path}: no albums in this file")
    return albums


def read_references(path: Path) -> list[AlbumRow]:
    """From `{album_id: [reference, ...]}`, or from any albums file."""
    rows = read_rows(path)
    if len(rows) != 1 or is_coco(rows) or is_vist(rows) or is_imagefolder(rows) or "id" in fold_keys(rows[0][1]):
        return [replace(album, images=()) for album in read_albums(path)]
    return [AlbumRow(id.strip(), references=_references(texts, id, str(path))) for id, texts in rows[0][1].items()]


def is_albums_file(path: Path) -> bool:
    """As opposed to a corpus of text alone."""
    rows = read_json(path) if path.suffix.lower() in (".json", ".jsonl") else []
    return bool(rows) and {"images", "references"} <= set(fold_keys(rows[0][1]))


def with_whole_photos(album: AlbumRow) -> AlbumRow:
    """The album with its first sequence whose photos all open. If there is none, the first one's error."""
    if not album.images:
        raise ValueError("it names no photos")
    if len(album.images) == 1 and album.images[0].is_dir():
        return with_whole_photos(replace(album, images=tuple(list_photos(album.images[0]))))  # This says why not.
    errors = []
    for sequence in (album.images, *album.other_sequences):
        try:
            check_readable(sequence)
        except (OSError, ValueError) as error:
            errors.append(error)
        else:
            return replace(album, images=sequence, other_sequences=())
    raise errors[0]


def photos_digest(album: AlbumRow) -> str:
    """Changes with the content or the order of the album's photos, but not with their names or their place."""
    return hashlib.sha256(bytes.fromhex("".join(map(file_digest, album.images)))).hexdigest()[:16]


def _from_row(id: str, row: dict[str, Any], where: str, folder: Path) -> AlbumRow:
    if "images" not in row and "references" not in row:
        raise ValueError(f'{where}: an album needs "images"; found {", ".join(map(repr, row))}')
    images = row.get("images") or []
    paths = [
        _path(folder, name) for name in read_texts([images] if isinstance(images, str) else images, "images", where)
    ]
    descriptions: list[str | None] = []
    if len(paths) == 1 and paths[0].is_dir():
        with suppress(OSError, ValueError):  # The folder then stands for its photos, and fails this album alone.
            pictures = pictures_in(paths[0])
            paths, descriptions = [picture.path for picture in pictures], [picture.note for picture in pictures]
    given = {key: row[key] for key in (*_OWN_TEXTS, "notes") if row.get(key) not in (None, "", [], {})}
    options: dict[str, Any] = {key: given[key] for key in _OWN_TEXTS if isinstance(given.get(key), str)}
    notes = _notes(given.get("notes"), paths)
    if any(merged := [note or description for note, description in zip_longest(notes or [], descriptions)]):
        options["notes"] = merged
    return AlbumRow(
        id,
        tuple(paths),
        _references(row.get("references") or [], "references", where),
        album_id=str(row["album_id"]) if "album_id" in row else None,
        options=options,
        ignored=tuple(key for key in given if (notes is None if key == "notes" else key not in options)),
    )


def _notes(value: Any, photos: list[Path]) -> list[str | None] | None:
    """One for each photo, from a list or from an object by file name or by number. None for anything else.

    An albums file may have keys of its owner's, so "notes" that fit no photos are not an error.
    """
    if isinstance(value, str) and len(photos) == 1:
        value = [value]
    if isinstance(value, dict):
        places = {key: _places(key.strip().replace("\\", "/"), photos) for key in value}
        if any(len(found) != 1 for found in places.values()):
            return None
        by_place = {found[0]: value[key] for key, found in places.items()}
        value = [by_place.get(at) for at in range(len(photos))]
    if not isinstance(value, list) or len(value) != len(photos) or not all(isinstance(n, str | None) for n in value):
        return None
    return [" ".join((note or "").split()) or None for note in value]


def _places(key: str, photos: list[Path]) -> list[int]:
    """The photos that a key of "notes" can mean. Numbers count from 1, as on the command line."""
    return [at for at, photo in enumerate(photos) if key == str(at + 1) or f"/{photo.as_posix()}".endswith(f"/{key}")]


def _references(value: Any, name: str, where: str) -> tuple[str, ...]:
    return tuple(text for text in read_texts([value] if isinstance(value, str) else value, name, where) if text.strip())


def _path(folder: Path, name: str) -> Path:
    """An albums file that was written on Windows opens anywhere."""
    return folder / name if (folder / name).exists() else folder / name.strip().replace("\\", "/")


def _from_coco(document: dict[str, Any], path: Path, folder: Path | None) -> list[AlbumRow]:
    """One album for each photo. `folder` may also be above the photos, as COCO's root is above `val2017`."""
    files = {file.name: file for file in sorted(folder.rglob("*"), reverse=True)} if folder else {}
    albums = []
    for photo in coco_photos(document, path):
        album = AlbumRow(photo.id, references=tuple(photo.captions))
        if folder and photo.file_name:
            named = _path(folder, photo.file_name)
            album = replace(album, images=(named if named.exists() else files.get(named.name, named),))
        albums.append(album)
    return albums


def _from_vist(document: dict[str, Any], path: Path, folder: Path | None) -> list[AlbumRow]:
    """One album for each Flickr album. Its sequences are in the order of their first story's id."""
    files = sorted(folder.rglob("*")) if folder else []
    photos = {file.stem: file for file in files if file.suffix.lower() in PHOTO_SUFFIXES}
    stories = defaultdict(list)
    for story in vist_stories(document, path):
        stories[story.album_id].append(story)
    albums = []
    for id, told in stories.items():
        album = AlbumRow(id, references=tuple(" ".join(story.sentences) for story in told))
        if folder:
            first, *others = (
                tuple(photos.get(photo, folder / f"{photo}.jpg") for photo in sequence)
                for sequence in dict.fromkeys(story.photo_ids for story in told)
            )
            album = replace(album, images=first, other_sequences=tuple(others))
        albums.append(album)
    return albums
