"""People's stories of exactly an album's photos, in their order. Its references may be of others from the same day."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .albums import Album
from .coco import is_coco
from .text_files import fold_keys, read_json, read_texts, rows_by_id
from .vist import is_vist, vist_stories

_KEY = "sequence_references"


def human_stories(path: Path, albums: Sequence[Album]) -> dict[str, Sequence[str]]:
    """By album's id, from the file that the albums were read from."""
    rows = read_json(path)
    if is_vist(rows) and not is_coco(rows):
        told = defaultdict(list)
        for story in vist_stories(rows[0][1], path):
            told[story.album_id, story.photo_ids].append(" ".join(story.sentences))
        return {album.id: told[album.id, tuple(photo.stem for photo in album.images)] for album in albums}
    listed = {
        id: [" ".join(read_texts([story] if isinstance(story, str) else story, _KEY, where)) for story in _listed(row)]
        for id, (where, row) in rows_by_id([(where, row) for where, row in rows if _KEY in fold_keys(row)]).items()
    }
    return {album.id: listed.get(album.id, album.references) for album in albums}


def _listed(row: dict[str, Any]) -> list[Any]:
    return row[_KEY] if isinstance(row[_KEY], list) else [row[_KEY]] * bool(row[_KEY])
