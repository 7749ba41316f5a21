"""A writer that was trained on scenes: how it is asked, and the lessons from which it learned that.

Saved adapters depend on every character of these texts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..formats.scene_corpus import CorrectedStory, SceneCaption, SceneStory, is_scene_row, parse_scene_row
from ..models.tokens import start_of_text
from ..scoring.album import Album
from ..text.prefixes import shared_length
from ..text.sentences import split_sentences, with_capital
from .chats import said
from .format import Brief, Prompt, PromptFormat
from .wording import caption_task, numbered, on_one_line

NOTE_MARK = "Note: "
_RETOLD, _TITLED = 0.08, 0.08
_TITLE_SENTENCES = 8  # A long book would not fit the context.


class SceneWriter(PromptFormat):
    searches_with_beams = True
    caption_examples = ()  # It was taught without them, and after them falls into the voice of its stories.

    def suits(self, end_ids: Sequence[int]) -> bool:
        return bool(self.profile and self.profile.scenes)

    def ask(self, prompt: Prompt) -> Prompt:
        brief, notes = prompt.brief, prompt.owners_words[1:]
        photos = [note or scene for scene, note in zip(prompt.scenes, notes, strict=True)]
        again = (brief.sentences_per_image or 1) - 1  # A day begins only once.
        lines = zip(notes, prompt.with_news(photos), photos, strict=True)
        scenes = [NOTE_MARK * bool(note) + line for note, first, later in lines for line in (first, *[later] * again)]
        following = None
        if brief.following:
            scene, sentence = brief.following
            following = len(scenes), sentence
            scenes.append(NOTE_MARK * (scene.source == "note") + str(scene))
        instruction = " ".join(filter(None, (said(brief.messages), brief.instruction)))
        task = story_task(scenes, occasion=prompt.occasion, instruction=instruction, following=following)
        opening = numbered(split_sentences(brief.opening, as_typed=True) or [""])
        return replace(prompt, text=start_of_text(self.tokenizer) + task + opening, numbered=True)

    def caption(self, photo: Album) -> Prompt | None:
        """It is begun with who is there. After its own "There is", the writer may name only a thing."""
        prompt, scene = super().caption(photo), photo.scenes[0]
        if not (prompt and scene.who and str(scene) != scene.who):
            return prompt
        opening = with_capital(scene.who)
        return replace(prompt, text=f"{prompt.text} {opening}", brief=Brief(opening=opening))

    def title(self, sentences: Sequence[str], brief: Brief) -> Prompt:
        return Prompt(start_of_text(self.tokenizer) + title_task(sentences))


def story_task(
    scenes: Sequence[str],
    *,
    occasion: str | None = None,
    instruction: str | None = None,
    following: tuple[int, str] | None = None,
) -> str:
    """To be continued with `numbered(sentences)`. `following` is a later sentence that stays, with its index."""
    given = {"Owner": instruction, "Occasion": occasion}
    head = "".join(f"{label}: {on_one_line(text)}\n" for label, text in given.items() if text)
    kept = f"\nSentence {following[0] + 1}: {on_one_line(following[1])}" if following else ""
    return f"{head}Photos:{numbered(scenes)}{kept}\nStory:"


def title_task(sentences: Sequence[str]) -> str:
    """To be continued with a space and the title."""
    return f"Story: {on_one_line(' '.join(sentences[:_TITLE_SENTENCES]))}\nTitle:"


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
        lessons.append(Lesson(title_task(entry.sentences), f" {entry.title}"))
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
