"""COCO's caption annotations, and the result files that its evaluation takes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .text_files import Rows, fold_keys, read_id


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
