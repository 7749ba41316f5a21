"""A saved story as a board. The file is a stranger's, so the paths in it are names and are never opened."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from PIL import Image

from ..formats.story import Story
from ..text.files import fold_keys, read_json
from . import limits
from .board import Board, Card

Keep = Callable[[bytes], os.PathLike[str]]

_INSTRUCTION = re.compile(r"(?P<wishes>.*?) ?(?:Names: (?P<who>.*?)\.)? ?(?:Place: (?P<where>.*)\.)?", re.DOTALL)


def open_story(path: Path, keep: Keep) -> Board:
    """`keep` stores a photo that was inside the file."""
    for _, row in read_json(path):  # Counted first, since loading decodes every photo.
        if isinstance(photos := fold_keys(row).get("photos"), list):
            _check_count(len(photos), path)
    story = Story.load(path, missing_ok=True)
    _check_count(len(story.photos), path)
    if not story.photos:
        raise ValueError(f"{path}: this story is empty")
    cards = tuple(_card(story, index, path, keep) for index in range(len(story.photos)))
    said = _who_and_where(story)
    told = replace(without_photos(story), made_with={**story.made_with, "names": {}})  # They are in `said` now.
    return Board(cards, who=said["who"], where=said["where"], wishes=said["wishes"], title=story.title, told=told)


def without_photos(story: Story) -> Story:
    """The cards hold the photos. Kept here too, they would stay in memory."""
    sentences = tuple(replace(sentence, photo=None) for sentence in story.sentences)
    return replace(story, sentences=sentences, photos=(None,) * len(story.photos))


def _check_count(photos: int, path: Path) -> None:
    if photos > limits.STORY_PHOTOS:
        raise ValueError(f"{path}: it has {photos} photos, and a story here holds up to {limits.STORY_PHOTOS}")


def _card(story: Story, index: int, path: Path, keep: Keep) -> Card:
    card, photo = Card(f"Photo {index + 1}", None), story.photos[index]
    if isinstance(photo, Image.Image):
        photo.save(png := BytesIO(), "PNG", compress_level=1)
        card = replace(card, photo=keep(png.getvalue()))
    elif isinstance(photo, Path):
        # `Story.load` has put the upload's folder in front, which means nothing to the person.
        folder = next((folder for folder in path.resolve().parents if folder in photo.parents), photo.parent)
        card = replace(card, name=photo.relative_to(folder).as_posix())
    chapter, note = story.chapters[index] if story.chapters else "", story.notes[index] if story.notes else None
    return replace(card, chapter=chapter, note=note).as_told_in(story, index)


def _who_and_where(story: Story) -> dict[str, str]:
    """`Board.instruction` read backwards, with the names that a command line gave."""
    instruction = str(story.made_with.get("instruction") or "")[: 4 * limits.CHARACTERS]
    match = _INSTRUCTION.fullmatch(instruction)
    assert match  # Every part but the first is optional.
    fields = match.groupdict("")
    if isinstance(names := story.made_with.get("names"), dict):
        for kind, given in names.items():
            field = "where" if kind == "location" else "who"
            listed = map(str, given if isinstance(given, list) else [given])
            fields[field] = ", ".join(filter(None, [fields[field], *listed]))
    return fields
