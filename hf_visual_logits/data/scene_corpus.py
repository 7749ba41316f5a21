"""A corpus of scenes: albums as a scene reader sees them, each with its story, and single scenes with captions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .text_files import fold_keys, read_json, read_texts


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
class SceneCaption:
    scene: str
    caption: str


def is_scene_row(row: Mapping[str, Any]) -> bool:
    """A `Dataset` of both kinds of row fills each row's missing columns with None."""
    given = {key for key, value in row.items() if value is not None}
    return {"scenes", "sentences"} <= given or {"scene", "caption"} <= given


def is_scene_corpus(path: Path) -> bool:
    is_json = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return is_json and any(is_scene_row(fold_keys(row)) for _, row in read_json(path))


def read_scene_corpus(path: Path) -> list[SceneStory | SceneCaption]:
    return [parse_scene_row(fold_keys(row), where) for where, row in read_json(path)]


def parse_scene_row(row: Mapping[str, Any], where: str) -> SceneStory | SceneCaption:
    if not is_scene_row(row):
        found = ", ".join(map(repr, row))
        raise ValueError(f'{where}: expected "scenes" and "sentences", or "scene" and "caption"; found {found}')
    if row.get("scenes") is not None and row.get("sentences") is not None:
        return _story(row, where)
    scene, caption = _text(row, "scene", where), _text(row, "caption", where)
    if not caption:
        raise ValueError(f'{where}: "caption" is empty')
    return SceneCaption(scene or "", caption)


def _story(row: Mapping[str, Any], where: str) -> SceneStory:
    scenes, sentences = (
        tuple(" ".join(text.split()) for text in read_texts(row[key], key, where)) for key in ("scenes", "sentences")
    )
    if len(scenes) != len(sentences):
        raise ValueError(f"{where}: {len(scenes)} scenes, but {len(sentences)} sentences; each scene needs one")
    if not sentences or not all(sentences):
        raise ValueError(f'{where}: "sentences" is empty or holds an empty sentence')
    if not isinstance(row.get("continues"), bool | None):
        raise ValueError(f'{where}: "continues" must be true or false, found {row["continues"]!r}')
    texts = {key: _text(row, key, where) for key in ("occasion", "instruction", "opening", "title")}
    if not sentences[0].startswith(texts["opening"] or ""):
        raise ValueError(f"{where}: the first sentence does not begin with the opening {texts['opening']!r}")
    return SceneStory(scenes, sentences, continues=bool(row.get("continues")), **texts)


def _text(row: Mapping[str, Any], key: str, where: str) -> str | None:
    value = row.get(key)
    if not isinstance(value, str | None):
        raise ValueError(f'{where}: "{key}" must be text, found {value!r}')
    return " ".join((value or "").split()) or None
