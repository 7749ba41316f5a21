"""The files that data sets come in: VIST's annotations, COCO's captions and an imagefolder's metadata."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..text.files import Rows, fold_keys, read_id, read_json, read_text
from .tables import table_rows

_TEXT_COLUMNS = ("references", "text", "caption", "captions", "story")


@dataclass(frozen=True)
class VistStory:
    album_id: str
    photo_ids: tuple[str, ...]
    sentences: tuple[str, ...]


def is_vist(rows: list[tuple[str, dict[str, Any]]]) -> bool:
    return len(rows) == 1 and "annotations" in rows[0][1]


def vist_stories(document: dict[str, Any], path: Path) -> list[VistStory]:
    """In order of story id, with each story's sentences in the order that its writer arranged them."""
    parts = defaultdict(list)
    for number, wrapped in enumerate(document["annotations"], 1):
        try:
            note = wrapped[0]
            parts[int(note["story_id"]), str(note["album_id"])].append(
                (int(note["worker_arranged_photo_order"]), str(note["photo_flickr_id"]), note["text"].strip())
            )
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"{path}, annotation {number}: not story-in-sequence data ({error!r})") from error
    stories = []
    for (_, album_id), notes in sorted(parts.items()):
        _, photo_ids, sentences = zip(*sorted(notes), strict=True)
        stories.append(VistStory(album_id, photo_ids, sentences))
    return stories


@dataclass(frozen=True)
class CocoPhoto:
    id: str
    file_name: str | None
    captions: list[str] = field(default_factory=list)


def is_coco(rows: Rows) -> bool:
    """VIST's file has the same two keys, but its photos have no file names and each annotation is a list."""
    if len(rows) != 1:
        return False
    document = rows[0][1]
    return _first_has(document.get("annotations"), "image_id") or _first_has(document.get("images"), "file_name")


def coco_photos(document: dict[str, Any], path: Path) -> list[CocoPhoto]:
    """In the file's order. Those of a test set have no captions."""
    photos: dict[str, CocoPhoto] = {}
    for where, image in _objects(document, "images", path):
        if (id := read_id(image, where)) in photos:
            raise ValueError(f"{where}: the id {id!r} is repeated")
        photos[id] = CocoPhoto(id, str(image["file_name"]) if image.get("file_name") else None)
    for where, note in _objects(document, "annotations", path):
        id = read_id(note, where, "image_id")
        if not isinstance(caption := note.get("caption"), str):
            raise ValueError(f'{where}: no "caption"; of COCO\'s annotations, use a captions_*.json file')
        photos.setdefault(id, CocoPhoto(id, None)).captions.extend([caption.strip()] if caption.strip() else [])
    return list(photos.values())


def is_coco_results(rows: Rows) -> bool:
    keys = set(fold_keys(rows[0][1])) if rows else set()
    return {"image_id", "caption"} <= keys and "story" not in keys


def results_as_stories(rows: Rows) -> Rows:
    """Each `{"image_id", "caption"}` as a row of a stories file."""
    stories = []
    for where, raw in rows:
        row = fold_keys(raw)
        if not isinstance(row.get("caption"), str):
            raise ValueError(f'{where}: "caption" must be text; found {", ".join(map(repr, raw))}')
        stories.append((where, {"id": read_id(row, where, "image_id"), "story": row["caption"]}))
    return stories


def _first_has(items: Any, key: str) -> bool:
    return isinstance(items, list) and bool(items) and isinstance(items[0], dict) and key in items[0]


def _objects(document: dict[str, Any], key: str, path: Path) -> Rows:
    items = document.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f'{path}: "{key}" must be a list of objects')
    return [(f"{path}, {key.removesuffix('s')} {number}", item) for number, item in enumerate(items, 1)]


def read_rows(path: Path) -> Rows:
    """Of a JSON file, or of an imagefolder's table."""
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return read_json(path)
    rows = list(table_rows(read_text(path), path, lambda cells: bool(_file_columns(cells))))
    if rows and not is_imagefolder(rows):
        raise ValueError(f'{rows[0][0]}: a table of albums needs the column "file_name"')
    return rows


def is_imagefolder(rows: Rows) -> bool:
    return bool(rows) and "images" not in (row := fold_keys(rows[0][1])) and bool(_file_columns(row))


def imagefolder_as_albums(rows: Rows) -> Rows:
    """As rows of an albums file. One without an id goes by its photo, whose further rows are further references."""
    albums: dict[str, tuple[str, dict[str, Any]]] = {}
    for where, raw in rows:
        row = fold_keys(raw)
        images = [name for column in _file_columns(row) for name in _as_list(row[column])]
        if not images or not all(isinstance(name, str) for name in images):
            raise ValueError(f'{where}: "file_name" must name a photo; found {", ".join(map(repr, raw))}')
        images = [name.strip() for name in images]
        id = row["id"] if row.get("id") not in (None, "") else "+".join(images)
        _, album = albums.setdefault(repr((id, images)), (where, {"id": id, "images": images, "references": []}))
        texts = next((_as_list(row[column]) for column in _TEXT_COLUMNS if column in row), [])
        album["references"] += (" ".join(text.split()) if isinstance(text, str) else text for text in texts)
    return list(albums.values())


def _file_columns(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if f"_{key.strip().lower()}".endswith(("_file_name", "_file_names"))]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
