"""Albums files: our JSON Lines, VIST's story-in-sequence annotations, or references by album."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .folders import PHOTO_SUFFIXES, list_photos
from .photos import load_photo
from .text_files import fold_keys, read_json, read_texts, rows_by_id
from .vist import is_vist, vist_stories


@dataclass(frozen=True)
class Album:
    id: str
    images: tuple[Path, ...] = ()
    references: tuple[str, ...] = ()
    other_sequences: tuple[tuple[Path, ...], ...] = ()  # VIST has them, for when a photo is broken.
    album_id: str | None = None  # VIST's name for it, by which published stories go


def read_albums(path: Path, images: Path | None = None) -> list[Album]:
    """`images` is the folder of a VIST file's photos. For our own format, it replaces the file's folder."""
    if images and not images.is_dir():
        raise ValueError(f"{images}: no such folder")
    rows = read_json(path)
    if is_vist(rows):
        albums = _from_vist(rows[0][1], path, images)
    else:
        albums = [_from_row(id, row, where, images or path.parent) for id, (where, row) in rows_by_id(rows).items()]
    if not albums:
        raise ValueError(f"{path}: no albums in this file")
    return albums


def read_references(path: Path) -> list[Album]:
    """From `{album_id: [reference, ...]}`, or from any albums file."""
    rows = read_json(path)
    if len(rows) != 1 or is_vist(rows) or "id" in fold_keys(rows[0][1]):
        return [replace(album, images=()) for album in read_albums(path)]
    return [Album(id.strip(), references=_references(texts, id, str(path))) for id, texts in rows[0][1].items()]


def is_albums_file(path: Path) -> bool:
    """As opposed to a corpus of text alone."""
    rows = read_json(path) if path.suffix.lower() in (".json", ".jsonl") else []
    return bool(rows) and {"images", "references"} <= set(fold_keys(rows[0][1]))


def with_whole_photos(album: Album) -> Album:
    """The album with its first sequence whose photos all open. If there is none, the first one's error."""
    if not album.images:
        raise ValueError("it names no photos")
    errors = []
    for sequence in (album.images, *album.other_sequences):
        try:
            for photo in sequence:
                load_photo(photo)
        except (OSError, ValueError) as error:
            errors.append(error)
        else:
            return replace(album, images=sequence, other_sequences=())
    raise errors[0]


def _from_row(id: str, row: dict[str, Any], where: str, folder: Path) -> Album:
    if "images" not in row and "references" not in row:
        raise ValueError(f'{where}: an album needs "images"; found {", ".join(map(repr, row))}')
    images = row.get("images") or []
    paths = [
        _path(folder, name) for name in read_texts([images] if isinstance(images, str) else images, "images", where)
    ]
    return Album(
        id,
        tuple(list_photos(paths[0]) if isinstance(images, str) and paths[0].is_dir() else paths),
        _references(row.get("references") or [], "references", where),
        album_id=str(row["album_id"]) if "album_id" in row else None,
    )


def _references(value: Any, name: str, where: str) -> tuple[str, ...]:
    return tuple(text for text in read_texts([value] if isinstance(value, str) else value, name, where) if text.strip())


def _path(folder: Path, name: str) -> Path:
    """An albums file that was written on Windows opens anywhere."""
    return folder / name if (folder / name).exists() else folder / name.strip().replace("\\", "/")


def _from_vist(document: dict[str, Any], path: Path, folder: Path | None) -> list[Album]:
    """One album for each Flickr album. Its sequences are in the order of their first story's id."""
    files = sorted(folder.rglob("*")) if folder else []
    photos = {file.stem: file for file in files if file.suffix.lower() in PHOTO_SUFFIXES}
    stories = defaultdict(list)
    for story in vist_stories(document, path):
        stories[story.album_id].append(story)
    albums = []
    for id, told in stories.items():
        album = Album(id, references=tuple(" ".join(story.sentences) for story in told))
        if folder:
            first, *others = (
                tuple(photos.get(photo, folder / f"{photo}.jpg") for photo in sequence)
                for sequence in dict.fromkeys(story.photo_ids for story in told)
            )
            album = replace(album, images=first, other_sequences=tuple(others))
        albums.append(album)
    return albums
