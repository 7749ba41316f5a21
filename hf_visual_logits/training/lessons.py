"""What a writer learns from a corpus of scenes: each of its tasks as a prompt and the answer to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..data.prefixes import shared_length
from ..data.scene_corpus import CorrectedStory, SceneCaption, SceneStory, is_scene_row, parse_scene_row
from ..decoding.prompts import start_of_text
from ..decoding.writer_tasks import caption_task, numbered, story_task, title_task

_RETOLD, _TITLED = 0.08, 0.12


@dataclass(frozen=True)
class Lesson:
    prompt: str
    answer: str
    ends: bool = True  # Whether the end token follows the answer.
    # For each corrected sentence, the answer up to its end, and the same with the sentence that it replaced.
    pairs: tuple[tuple[str, str], ...] = ()

    def encode(self, tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], int]:
        """The token ids, and how many of them are the prompt's. A token that spans both is the answer's."""
        prompt = start_of_text(tokenizer) + self.prompt
        given, ids = tokenizer([prompt, prompt + self.answer], verbose=False).input_ids
        end = tokenizer.eos_token_id
        ids = ids[:-1] if ids[-1] == end else ids  # Some tokenizers add it unasked.
        return [*ids, end] if self.ends else ids, shared_length(given, ids)

    def encode_pairs(self, tokenizer: PreTrainedTokenizerBase) -> list[tuple[list[int], list[int]]]:
        """The token ids of each pair's two texts, after the prompt's."""

        def ids(answer: str) -> list[int]:
            return replace(self, answer=answer, ends=False).encode(tokenizer)[0]

        return [(ids(corrected), ids(rejected)) for corrected, rejected in self.pairs]


def lesson_in(row: Mapping[str, Any]) -> Lesson | None:
    """The lesson of a data set's row, or None if the row is a story without scenes."""
    if {"prompt", "answer", "ends"} <= row.keys():
        return Lesson(row["prompt"], row["answer"], row["ends"], tuple(map(tuple, row.get("pairs") or ())))
    return main_lesson(parse_scene_row(row, "a row of the data set")) if is_scene_row(row) else None


def main_lesson(entry: SceneStory | SceneCaption) -> Lesson:
    if isinstance(entry, SceneCaption):
        return Lesson(caption_task(entry.scene), f" {entry.caption}")
    return _story_lesson(entry)


def varied_lessons(entry: SceneStory | SceneCaption, random: Random) -> list[Lesson]:
    """The main lesson, or now and then a retelling in its place. Some albums also teach their title."""
    if isinstance(entry, SceneCaption):
        return [main_lesson(entry)]
    retold = None
    if random.random() < _RETOLD and len(entry.scenes) >= 3:
        retold = random.randrange(int(entry.continues), len(entry.scenes) - 1)
    lessons = [_story_lesson(entry, retold)]
    if random.random() < _TITLED and entry.title:
        lessons.append(Lesson(title_task(entry.sentences[0]), f" {entry.title}"))
    return lessons


def _story_lesson(story: SceneStory, retold: int | None = None) -> Lesson:
    """The whole story, or only the sentence `retold`, between the earlier ones and the next."""
    following = None if retold is None else (retold + 1, story.sentences[retold + 1])
    task = story_task(story.scenes, occasion=story.occasion, instruction=story.instruction, following=following)
    text = numbered(story.sentences if retold is None else story.sentences[: retold + 1])
    if retold:
        given = numbered([*story.sentences[:retold], ""])
    elif story.continues:
        given = numbered(story.sentences[:1])
    else:
        given = numbered([story.opening]) if story.opening else ""
    pairs = [pair for pair in _pairs(story) if text.startswith(pair[0]) and all(_goes_on(given, t) for t in pair)]
    answers = tuple((corrected.removeprefix(given), rejected.removeprefix(given)) for corrected, rejected in pairs)
    return Lesson(task + given, text.removeprefix(given), retold is None, answers)


def _pairs(story: SceneStory) -> list[tuple[str, str]]:
    """A replaced sentence is set after the corrected ones before it, so that each pair differs in one sentence."""
    if not isinstance(story, CorrectedStory):
        return []
    return [
        (numbered([*story.sentences[:at], sentence]), numbered([*story.sentences[:at], rejected]))
        for at, (sentence, rejected) in enumerate(zip(story.sentences, story.rejected, strict=True))
        if sentence != rejected
    ]


def _goes_on(given: str, text: str) -> bool:
    return text.startswith(given) and text != given
