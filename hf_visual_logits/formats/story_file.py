"""A saved story: one row of a stories file, with a format version and the story's photos."""

import json
import os
from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic import Base64Bytes, BaseModel, ConfigDict, NonNegativeInt, ValidationError, model_validator

from ..photos.images import Photo, PhotoEmbedding, load_photo
from ..photos.side_by_side import check_readable, side_by_side
from ..text.files import fold_keys, read_json
from ..text.sentences import split_sentences
from .fingerprints import fingerprint
from .stories import spread
from .versions import check_version

FORMAT_VERSION = 2  # Format 1 has no fingerprints, seal, dates, places or cover.
FOR_EACH_PHOTO = ("scenes", "notes", "chapters", "dates", "places")
_MOST_UNLISTED_PHOTOS = 100_000
_MOST_LOSSLESS_PHOTOS = 40  # at about 2 MB each
_NEW_IN_FORMAT_2 = ("dates", "places", "show_dates", "show_places", "cover")


class _Open(BaseModel):
    """Our own keys are known in any letter case. The owner's are kept as they are."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _fold_our_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        owners = {key: item for key, item in value.items() if key.strip().lower() not in cls.model_fields}
        return owners | fold_keys({key: item for key, item in value.items() if key not in owners})


class _Sentence(_Open):
    text: str
    image: NonNegativeInt


class _Photo(BaseModel):
    model_config = ConfigDict(extra="forbid")

    png: Base64Bytes


class _Jpeg(BaseModel):
    model_config = ConfigDict(extra="forbid")

    jpeg: Base64Bytes


class _KeptJpeg(bytes):
    """A photo from inside a story file. It goes back as it is, so saving again costs it nothing."""


class _Embedding(BaseModel):
    embedding: list[float]
    scorer: str | None = None


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class StoryRow(_Open):
    """Rows that `tell --json` prints have no version and no photos."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format_version: int = FORMAT_VERSION
    id: str | None = None
    title: str | None = None
    story: str | None = None
    sentences: list[_Sentence] | None = None
    finished: bool = True
    photos: list[str | _Photo | _Jpeg | _Embedding | None] = []
    scenes: list[str] = []
    notes: list[str | None] = []
    chapters: list[str] = []
    dates: list[date | None] = []
    places: list[str | None] = []
    show_dates: bool = True
    show_places: bool = True
    cover: NonNegativeInt | None = None
    occasion: str | None = None
    made_with: dict[str, Any] = {}
    fingerprints: dict[str, str] = {}  # by entry of "photos"
    written_by: Any = None


def read_story_file(path: Path) -> tuple[StoryRow, tuple[Photo, ...], dict[Path, str]]:
    """The row with its sentences, its photos, and the fingerprints of those that are files."""
    rows = read_json(path)
    if len(rows) != 1:
        raise ValueError(f"{path}: expected one story, found {len(rows)}")
    row = _validated(rows[0][1], path)
    if _says_two_things(row):
        raise ValueError(f'{path}: "story" and "sentences" differ; edit both, or remove the one that is out of date')
    row.sentences = _sentences(row, len(row.photos or row.scenes), path)
    count = _count_photos(row, row.sentences, path)
    photos = tuple(_opened(stored, path) for stored in row.photos) or (None,) * count
    return row, photos, {_file(name, path): value for name, value in row.fingerprints.items()}


def read_story_row(values: dict[str, Any], photos: int, path: Path) -> StoryRow:
    """A row of the stories file at `path`. Where only "story" was edited, that counts."""
    row = _validated(values, path)
    if _says_two_things(row) or any(sentence.image >= photos for sentence in row.sentences or ()):
        row.sentences = None
    row.sentences = _sentences(row, photos, path)
    return row


def story_file(
    row: dict[str, Any], photos: Sequence[Photo], folder: Path | None, known: dict[Path, str]
) -> dict[str, Any]:
    """The row with its photos, which are named from `folder` or, without one, kept inside."""
    stored = [_stored(photo, folder, len(photos) <= _MOST_LOSSLESS_PHOTOS) for photo in photos]
    # A photo keeps its first fingerprint, or correcting one sentence would hide that another's photo was swapped.
    files = {
        name: Path(photo)
        for name, photo in zip(stored, photos, strict=True)
        if isinstance(name, str) and isinstance(photo, str | os.PathLike)
    }
    found = side_by_side(lambda file: known.get(file) or fingerprint(file), list(files.values()))
    fingerprints = {name: value for name, value in zip(files, found, strict=True) if value}
    return {**row, "format_version": FORMAT_VERSION, "photos": stored, "fingerprints": fingerprints}


def encoded(row: dict[str, Any]) -> bytes:
    # A file name that is not valid text holds lone surrogates, whose backslash form is also JSON's.
    return f"{json.dumps(row, ensure_ascii=False, default=str)}\n".encode(errors="backslashreplace")


def _stored(photo: Photo, folder: Path | None, lossless: bool) -> str | dict[str, Any] | None:
    if photo is None:
        return None
    if isinstance(photo, PhotoEmbedding):
        return {"embedding": photo.vector.tolist(), "scorer": photo.scorer}
    if folder and isinstance(photo, str | os.PathLike):
        # ".." leads out of a linked folder's real place, so both ends are resolved.
        file = Path(photo).absolute().parent.resolve() / Path(photo).name
        return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
    if isinstance(photo, _KeptJpeg):
        return {"jpeg": b64encode(photo).decode()}
    if not lossless:
        load_photo(photo).save(jpeg := BytesIO(), "JPEG", quality=90)
        return {"jpeg": b64encode(jpeg.getvalue()).decode()}
    load_photo(photo).save(png := BytesIO(), "PNG")  # Lossless, as a story is saved again after each correction.
    return {"png": b64encode(png.getvalue()).decode()}


def _opened(stored: str | _Photo | _Jpeg | _Embedding | None, path: Path) -> Photo:
    if stored is None:
        return None
    if isinstance(stored, str):
        return _file(stored, path)
    try:
        if isinstance(stored, _Jpeg):
            check_readable([stored.jpeg])
            return _KeptJpeg(stored.jpeg)
        return load_photo(stored.png) if isinstance(stored, _Photo) else PhotoEmbedding(stored.embedding, stored.scorer)
    except ValueError as error:
        raise ValueError(f"{path}: a photo that is kept inside this file is damaged") from error


def _file(name: str, path: Path) -> Path:
    return Path(os.path.normpath(path.resolve().parent / name))


def _validated(row: dict[str, Any], path: Path) -> StoryRow:
    try:
        # The version comes first, since a newer format's other keys may not be valid here.
        check_version(version := _Versioned.model_validate(fold_keys(row)).format_version, FORMAT_VERSION, path)
        if version == 1:  # There, a key of such a name is the owner's.
            row = {f"my_{key}" if key.strip().lower() in _NEW_IN_FORMAT_2 else key: item for key, item in row.items()}
        return StoryRow.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        key = problem["loc"][0]
        cause = f'each is written as "2024-06-01", not as {problem["input"]!r}' if key == "dates" else problem["msg"]
        raise ValueError(f'{path}: not a saved story ("{key}": {cause})') from error


def _says_two_things(row: StoryRow) -> bool:
    """The file says the story twice. Either form is enough, but an edit to only one of the two must not be lost."""
    if row.story is None or row.sentences is None:
        return False
    return "".join(word for sentence in row.sentences for word in sentence.text.split()) != "".join(row.story.split())


def _sentences(row: StoryRow, photos: int, path: Path) -> list[_Sentence]:
    if row.sentences is not None:
        return row.sentences
    if row.story is None:
        raise ValueError(f'{path}: not a saved story (it has no "story")')
    texts = split_sentences(row.story, as_typed=True)
    return [_Sentence(text=text, image=image) for text, image in spread(texts, photos or len(texts))]


def _count_photos(row: StoryRow, sentences: list[_Sentence], path: Path) -> int:
    needed = max((sentence.image + 1 for sentence in sentences), default=0)
    count = len(row.photos or row.scenes) or min(needed, _MOST_UNLISTED_PHOTOS)
    if needed > count:
        raise ValueError(f'{path}: a sentence has "image": {needed - 1}, but the photos count from 0 to {count - 1}')
    if row.cover is not None and row.cover >= count:
        raise ValueError(f'{path}: "cover" is {row.cover}, but the photos count from 0 to {count - 1}')
    for name in FOR_EACH_PHOTO:
        if len(entries := getattr(row, name)) not in (0, count):
            raise ValueError(f'{path}: "{name}" has {len(entries)} entries for {count} photos')
    return count
