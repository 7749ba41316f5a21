"""VIST's official story-in-sequence annotations."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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
