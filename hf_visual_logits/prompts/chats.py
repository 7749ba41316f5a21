"""A caller's own chat: its photos, its words, and the task that it ends with."""

import re
from base64 import b64decode
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from ..photos.images import Photo
from ..scoring.album import Album
from ..scoring.verdicts import Verdict, verdict_on
from ..text.prefixes import shared_length
from ..text.questions import asks_for_story, questions_in

Messages = Sequence[Mapping[str, Any]]
Part = Mapping[str, Any]

_IMAGES = ("image", "image_url")
_MARK = "\ue000"  # stands for a message's words while a template is taken apart
_QUIZ = re.compile(r"([^\n]*\?)\s*(?:A|Answer): ?$")  # as a base model is asked


def parts_of(message: Mapping[str, Any]) -> list[Part]:
    content = message.get("content") or ()
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
    for part in parts:
        if not isinstance(part, Mapping) or not (part.get("type") in _IMAGES or isinstance(part.get("text"), str)):
            raise ValueError(f"a message's content is a text, or a list of text and image parts; found {part!r:.80}")
    return parts


def said(messages: Messages) -> str:
    """The words of a chat, but for the model's own."""
    return " ".join(_words(message) for message in messages if message["role"] != "assistant")


def image_parts(messages: Messages) -> list[Part]:
    return [part for message in messages for part in parts_of(message) if part.get("type") in _IMAGES]


def photos_in(messages: Messages) -> list[Photo | None]:
    """For each image part, its photo. None where it holds none, or only an address, which is never fetched."""
    return list(map(_photo, image_parts(messages)))


def in_words(messages: Messages, scenes: Sequence[str]) -> list[dict[str, Any]]:
    """The chat with a text for each content, in which each image is its scene."""
    photos = count()

    def text(part: Part) -> str:
        if part.get("type") not in _IMAGES:
            return part["text"]
        at = next(photos)
        return f"Photo{f' {at + 1}' * (len(scenes) > 1)}: {''.join(scenes[at : at + 1])}".rstrip(": ")

    return [{**message, "content": "\n".join(map(text, parts_of(message)))} for message in messages]


def task_in(messages: Messages, album: Album | None) -> tuple[Verdict, ...] | None:
    """What the photos say to the questions in the caller's task. None if the chat ends with no task but a story."""
    asked = [_words(message) for message in messages if message["role"] == "user"]
    if not messages or messages[-1]["role"] != "user" or not asked[-1].strip() or asks_for_story(asked[-1]):
        return None
    if album is None:
        return ()
    newest = next(filter(None, (len(image_parts([message])) for message in reversed(messages))), len(album))
    verdicts = (verdict_on(question, album, range(len(album))[-newest:]) for question in questions_in(asked))
    return tuple(filter(None, verdicts))


def chat_behind(tokenizer: PreTrainedTokenizerBase, prompt: Sequence[int]) -> Messages:
    """The user's messages in a prompt that the caller has put together. Empty if it is no chat."""
    text = tokenizer.decode([token for token in prompt if token < len(tokenizer)], clean_up_tokenization_spaces=False)
    if quiz := _QUIZ.search(text[-1000:]):
        return [{"role": "user", "content": re.sub(r"^.*?\b(?:Q|Question): ?", "", quiz[1])}]
    if not getattr(tokenizer, "chat_template", None):
        return []
    try:
        turns = [{"role": role, "content": _MARK} for role in ("user", "assistant", "user")]
        rendered = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        *_, start, answered, asked_again, ending = rendered.split(_MARK)
    except (TemplateError, TypeError, ValueError):  # It needs more than words, so none of these prompts is its work.
        return []
    opener = start[len(start) - shared_length(start[::-1], asked_again[::-1]) :]
    closer = ending[: shared_length(answered, ending)]
    if not closer.strip():
        return []
    before_answers = text.split(closer.strip())[:-1]
    return [{"role": "user", "content": turn.rpartition(opener.strip() or _MARK)[2]} for turn in before_answers]


def _words(message: Mapping[str, Any]) -> str:
    return " ".join(part["text"] for part in parts_of(message) if part.get("type") not in _IMAGES)


def _photo(part: Part) -> Photo | None:
    photo = next((part[key] for key in ("image", "path", "url", "image_url") if part.get(key) is not None), None)
    photo = photo.get("url") if isinstance(photo, Mapping) else photo
    if not isinstance(text := part.get("base64", photo), str):
        return photo
    if "base64" in part or text.startswith("data:"):
        return b64decode(text.rpartition(",")[2])
    return None if re.match(r"https?://", text) else text.removeprefix("file://")
