"""A saved story: one row of a stories file, with a format version and the story's photos."""

import json
import os
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic import Base64Bytes, BaseModel, ConfigDict, NonNegativeInt, ValidationError

from ..data.photos import Photo, PhotoEmbedding, load_photo
from ..data.sentences import split_sentences
from ..data.stories import spread
from ..data.story_log import check_outputs
from ..data.text_files import fold_keys, read_json
from ..data.whole_writes import write_whole
from .story import UNTITLED, Sentence, Story

FORMAT_VERSION = 1
_MOST_UNLISTED_PHOTOS = 100_000


class _Sentence(BaseModel):
    text: str
    image: NonNegativeInt


class _Photo(BaseModel):
    model_config = ConfigDict(extra="forbid")

    png: Base64Bytes


class _Embedding(BaseModel):
    embedding: list[float]
    scorer: str | None = None


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class _Row(BaseModel):
    """Rows that `tell --json` prints have no version and no photos."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    title: str | None = None
    story: str | None = None
    sentences: list[_Sentence] | None = None
    finished: bool = True
    photos: list[str | _Photo | _Embedding | None] = []
    scenes: list[str] = []
    notes: list[str | None] = []
    chapters: list[str] = []
    occasion: str | None = None
    made_with: dict[str, Any] = {}


def save_story(story: Story, path: Path, *, embed_photos: bool) -> None:
    check_outputs([path], story.photo_files)
    folder = None if embed_photos else path.resolve().parent
    row = {
        **story.as_json(story.id or story.title.strip() or UNTITLED),
        "format_version": FORMAT_VERSION,
        "photos": [_stored(photo, folder) for photo in story.photos],
    }
    # A file name that is not valid text holds lone surrogates, whose backslash form is also JSON's.
    write_whole(path, f"{json.dumps(row, ensure_ascii=False, default=str)}\n".encode(errors="backslashreplace"))


def load_story(path: Path, *, missing_ok: bool) -> Story:
    row = _read_row(path)
    text, placed = _text_and_sentences(row, path)
    count = _count_photos(row, placed, path)
    photos = tuple(_opened(stored, path) for stored in row.photos) or (None,) * count
    story = Story(
        text=text,
        sentences=tuple(Sentence(sentence, image, photos[image]) for sentence, image in placed),
        finished=row.finished,
        photos=photos,
        made_with=row.made_with,
        title=(row.id or UNTITLED) if row.title is None else row.title,
        scenes=tuple(row.scenes),
        notes=tuple(row.notes),
        chapters=tuple(row.chapters),
        occasion=row.occasion,
        id=None if row.id == row.title else row.id,
    )
    if not missing_ok and (missing := [str(file) for file in story.photo_files if not file.is_file()]):
        raise FileNotFoundError(
            f'{path}: cannot find {", ".join(missing)}; move the story together with its photos, or correct "photos"'
        )
    return story


def _stored(photo: Photo, folder: Path | None) -> str | dict[str, Any] | None:
    if photo is None:
        return None
    if isinstance(photo, PhotoEmbedding):
        return {"embedding": photo.vector.tolist(), "scorer": photo.scorer}
    if folder and isinstance(photo, str | os.PathLike):
        # ".." leads out of a linked folder's real place, so both ends are resolved.
        file = Path(photo).absolute().parent.resolve() / Path(photo).name
        return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
    load_photo(photo).save(png := BytesIO(), "PNG")  # Lossless, as a story is saved again after each correction.
    return {"png": b64encode(png.getvalue()).decode()}


def _opened(stored: str | _Photo | _Embedding | None, path: Path) -> Photo:
    if stored is None:
        return None
    if isinstance(stored, str):
        return Path(os.path.normpath(path.resolve().parent / stored))
    try:
        return load_photo(stored.png) if isinstance(stored, _Photo) else PhotoEmbedding(stored.embedding, stored.scorer)
    except ValueError as error:
        raise ValueError(f"{path}: a photo that is kept inside this file is damaged") from error


def _read_row(path: Path) -> _Row:
    rows = read_json(path)
    if len(rows) != 1:
        raise ValueError(f"{path}: expected one story, found {len(rows)}")
    row = fold_keys(rows[0][1])
    try:
        # The version comes first, since a newer format's other keys may not be valid here.
        if (version := _Versioned.model_validate(row).format_version) > FORMAT_VERSION:
            raise ValueError(f"{path}: format {version} needs a newer hf-visual-logits")
        return _Row.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f'{path}: not a saved story ("{problem["loc"][0]}": {problem["msg"]})') from error


def _text_and_sentences(row: _Row, path: Path) -> tuple[str, list[tuple[str, int]]]:
    """The file says the story twice. Either form is enough, but an edit to only one of the two must not be lost."""
    if row.sentences is None:
        if row.story is None:
            raise ValueError(f'{path}: not a saved story (it has no "story")')
        sentences = split_sentences(row.story)
        return row.story, spread(sentences, len(row.photos or row.scenes or sentences))
    joined = " ".join(sentence.text for sentence in row.sentences)
    if row.story is not None and "".join(joined.split()) != "".join(row.story.split()):
        raise ValueError(f'{path}: "story" and "sentences" differ; edit both, or remove the one that is out of date')
    return row.story or joined, [(sentence.text, sentence.image) for sentence in row.sentences]


def _count_photos(row: _Row, placed: list[tuple[str, int]], path: Path) -> int:
    needed = max((image + 1 for _, image in placed), default=0)
    count = len(row.photos or row.scenes) or min(needed, _MOST_UNLISTED_PHOTOS)
    if needed > count:
        raise ValueError(f'{path}: a sentence has "image": {needed - 1}, but the photos count from 0 to {count - 1}')
    for name in ("scenes", "notes", "chapters"):
        if len(entries := getattr(row, name)) not in (0, count):
            raise ValueError(f'{path}: "{name}" has {len(entries)} entries for {count} photos')
    return count
