"""A corpus of scenes: albums as a scene reader sees them, each with its story, and single scenes with captions."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..text.files import fold_keys, read_json, read_texts
from ..text.sentences import split_sentences

_STORY_KEYS = ("sentences", "story", "text")


@dataclass(frozen=True)
class SceneStory:
    scenes: tuple[str, ...]
    sentences: tuple[str, ...]
    occasion: str | None = None
    instruction: str | None = None
    opening: str | None = None
    title: str | None = None
    continues: bool = False  # These photos are the middle or the end of a longer album.


@dataclass(frozen=True)
class CorrectedStory(SceneStory):
    rejected: tuple[str, ...] = ()  # the sentences before they were corrected


@dataclass(frozen=True)
class SceneCaption:
    scene: str
    caption: str


def is_scene_row(row: Mapping[str, Any]) -> bool:
    """A `Dataset` of both kinds of row fills each row's missing columns with None."""
    given = {key for key, value in row.items() if value is not None}
    return "scenes" in given or {"scene", "caption"} <= given


def is_scene_corpus(path: Path) -> bool:
    is_json = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return is_json and any(is_scene_row(fold_keys(row)) for _, row in read_json(path))


def read_scene_corpus(path: Path) -> list[SceneStory | SceneCaption]:
    return [parse_scene_row(fold_keys(row), where) for where, row in read_json(path)]


def parse_scene_row(row: Mapping[str, Any], where: str) -> SceneStory | SceneCaption:
    given = [key for key, value in row.items() if value is not None]
    if "scenes" in given and (told := next((key for key in _STORY_KEYS if key in given), None)):
        story = _story(row, told, where)
        return _corrected(story, row, where) if "rejected" in given else story
    if not {"scene", "caption"} <= {*given}:
        found = ", ".join(map(repr, given))
        raise ValueError(f'{where}: expected "scenes" and "sentences", or "scene" and "caption"; found {found}')
    scene, caption = _text(row, "scene", where), _text(row, "caption", where)
    if not caption:
        raise ValueError(f'{where}: "caption" is empty')
    return SceneCaption(scene or "", caption)


def _story(row: Mapping[str, Any], told: str, where: str) -> SceneStory:
    scenes = tuple(" ".join(text.split()) for text in read_texts(row["scenes"], "scenes", where))
    sentences = _sentences(row, told, len(scenes), where)
    if not isinstance(row.get("continues"), bool | None):
        raise ValueError(f'{where}: "continues" must be true or false, found {row["continues"]!r}')
    texts = {key: _text(row, key, where) for key in ("occasion", "instruction", "opening", "title")}
    if not sentences[0].startswith(texts["opening"] or ""):
        raise ValueError(f"{where}: the first sentence does not begin with the opening {texts['opening']!r}")
    return SceneStory(scenes, sentences, continues=bool(row.get("continues")), **texts)


def _corrected(story: SceneStory, row: Mapping[str, Any], where: str) -> SceneStory:
    rejected = _sentences(row, "rejected", len(story.scenes), where)
    return story if rejected == story.sentences else CorrectedStory(**asdict(story), rejected=rejected)


def _sentences(row: Mapping[str, Any], key: str, scenes: int, where: str) -> tuple[str, ...]:
    """A story is its sentences, as a list or as one text."""
    texts = split_sentences(row[key]) if isinstance(row[key], str) else read_texts(row[key], key, where)
    sentences = tuple(" ".join(text.split()) for text in texts)
    if len(sentences) != scenes:
        raise ValueError(f'{where}: {scenes} scenes, but {len(sentences)} sentences in "{key}"; each scene needs one')
    if not sentences or not all(sentences):
        raise ValueError(f'{where}: "{key}" is empty or holds an empty sentence')
    return sentences


def _text(row: Mapping[str, Any], key: str, where: str) -> str | None:
    value = row.get(key)
    if not isinstance(value, str | None):
        raise ValueError(f'{where}: "{key}" must be text, found {value!r}')
    return " ".join((value or "").split()) or None
