"""A story while it is written: in the model's own form, and a window of photos at a time."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from math import ceil
from typing import Any

from ..formats.steps import Step
from ..formats.story import UNTITLED, Sentence, Story
from ..prompts.format import Brief, Prompt, PromptFormat
from ..scoring.album import Album
from ..text.sentences import find_sentences, gap_after, has_words, is_unspaced, typed_sentences, with_capital
from ..text.thinking import answer_in
from .writer import WINDOW, Writer

# After a numbered line without a full stop, the next line's number looks like the end of the sentence.
_NEXT_NUMBER = re.compile(r"\s*\n\d+(?=\.?$)")


@dataclass(frozen=True)
class Line:
    text: str
    steps: tuple[Step, ...] = ()
    gap: str = " "  # what stands between it and the line before


@dataclass(frozen=True)
class Draft:
    """Each window after the first begins with the last photo told, and with that photo's sentences as its opening."""

    album: Album
    brief: Brief
    made_with: dict[str, Any] = field(default_factory=dict)
    title: str = ""  # the owner's
    dates: tuple[str | None, ...] = ()
    places: tuple[str | None, ...] = ()
    first: int = 0  # the window's first photo
    lines: tuple[Line, ...] = ()
    scenes: tuple[str, ...] = ()  # what the prompts so far have said of the photos
    occasion: str | None = None
    finished: bool | None = None  # None while there is more to tell

    @property
    def window(self) -> Album:
        if not self.brief.sentences_per_image:
            return self.album
        steps = len(self.album) - self.first - 1
        windows = max(ceil(steps / (WINDOW - 1)), 1)
        return self.album[self.first : self.first + ceil(steps / windows) + 1]

    def prompt(self, form: PromptFormat) -> Prompt:
        kept = tuple(line.text for line in self.lines[self.first * (self.brief.sentences_per_image or 0) :])
        ends = self.first + len(self.window) == len(self.album)
        return form.story(self.window, replace(self.brief, kept=kept, ends=ends))

    def photo_of(self, line: int) -> int:
        return min(line // (self.brief.sentences_per_image or 1), len(self.album) - 1)

    def continued(
        self, prompt: Prompt, steps: Sequence[Step], ended: bool, sentences: Sequence[str] | None = None
    ) -> "Draft":
        """The draft after the model has written `steps` for this window. `ended` says that it stopped by itself."""
        each = self.brief.sentences_per_image
        kept = self.lines[: self.first * (each or 0)]
        if sentences is None:
            lines, whole = self._lines(prompt, [step.after_photos(self.first) for step in steps], ended)
        else:
            lines = [Line(text, gap=gap_after(before)) for before, text in pairwise(["", *sentences])]
            whole = len(lines)
        overlap = self.lines[len(kept) :]
        lines = [*overlap, *lines[len(overlap) :]]
        scenes = (*self.scenes, *prompt.scenes[len(self.scenes) - self.first :])
        draft = replace(self, scenes=scenes, occasion=self.occasion or prompt.occasion)
        if not each:
            return replace(draft, lines=tuple(lines), finished=ended)
        wanted = max(len(self.window) * each, len(typed_sentences(self.brief.opening).spans))
        draft = replace(draft, lines=(*kept, *lines[:wanted]))
        last = self.first + len(self.window) - 1
        if whole < wanted or last == len(self.album) - 1:
            return replace(draft, finished=whole >= wanted)
        opening = " ".join(line.text for line in draft.lines[last * each :])
        told = " ".join(line.text for line in draft.lines)
        return replace(draft, first=last, brief=replace(self.brief, opening=opening, told=told))

    def sentences(self, form: PromptFormat, opening: str | None) -> list[str]:
        """As the owner reads them, with `opening` as it was typed."""
        return form.in_prose([" ".join(line.text.split()) for line in self.lines], opening or "")

    def story(self, form: PromptFormat) -> Story:
        photos, notes = self.album.photos, self.album.notes
        told = list(zip(self.sentences(form, self.made_with["opening"]), self.lines, strict=True))
        sentences = (
            Sentence(text, image := self.photo_of(index), photos[image], line.steps)
            for index, (text, line) in enumerate(told)
        )
        return Story(
            "".join(line.gap + text for text, line in told).strip(),
            tuple(sentences),
            bool(self.finished),
            photos,
            self.made_with,
            title=with_capital(self.occasion) if self.occasion else UNTITLED,
            scenes=(*self.scenes, *[""] * (len(photos) - len(self.scenes))) if any(self.scenes) else (),
            notes=tuple(notes) if any(notes) else (),
            occasion=self.occasion,
            dates=self.dates,
            places=self.places,
        )

    def _lines(self, prompt: Prompt, steps: Sequence[Step], ended: bool) -> tuple[list[Line], int]:
        """The window's sentences, and how many of them are whole."""
        opening, written = self.brief.opening, "".join(step.text for step in steps)
        answer = answer_in(written, prompt.text) or ""
        found = find_sentences(opening + answer, skip_preamble=not prompt.numbered, typed=len(opening))
        is_line_number = prompt.numbered and found.rest.isdigit()
        has_rest = has_words(found.rest) and not is_line_number
        spans = [*found.spans, (found.rest_start, len(found.text))] if has_rest else list(found.spans)
        shift = len(found.text) - len(written)
        ends = accumulate(len(step.text) for step in steps)
        tokens = [(step, end + shift) for step, end in zip(steps, ends, strict=True) if step.token >= 0]
        texts = [found.text[start:end].strip() for start, end in spans]
        lines = [
            Line(
                text=_NEXT_NUMBER.sub("", text) if prompt.numbered else text,
                steps=tuple(step for step, at in tokens if max(start, len(opening)) < at <= end),
                gap=_gap(found.text, spans[index - 1][1], start) if index else " ",
            )
            for index, ((start, end), text) in enumerate(zip(spans, texts, strict=True))
        ]
        return lines, len(spans) if ended else len(found.spans)


def finish(drafts: Sequence[Draft], writer: Writer, on_text: Callable[[str], Any] | None = None) -> list[Draft]:
    """Each draft told to its end. `on_text` is called after each token, with what there is of a lone story."""
    drafts = list(drafts)

    def show(text: str, sentences: Sequence[str] | None = None) -> None:
        assert on_text
        on_text(drafts[0].continued(prompts[0], [Step(text=text)], False, sentences).story(writer.format).text)

    with closing(writer):
        while unfinished := [index for index, draft in enumerate(drafts) if draft.finished is None]:
            prompts = [drafts[index].prompt(writer.format) for index in unfinished]
            answers = writer.write(prompts, show if on_text else None)
            for index, prompt, answer in zip(unfinished, prompts, answers, strict=True):
                drafts[index] = drafts[index].continued(prompt, *answer)
    return drafts


def stories_of(drafts: Sequence[Draft], writer: Writer, on_text: Callable[[str], Any] | None = None) -> list[Story]:
    """The owner's title comes before the model's, and that before the occasion."""
    stories = [draft.story(writer.format) for draft in finish(drafts, writer, on_text)]
    titles = [draft.title for draft in drafts]
    prompts = {
        index: prompt
        for index, (draft, story) in enumerate(zip(drafts, stories, strict=True))
        if not draft.title and story.sentences
        if (prompt := writer.format.title([sentence.text for sentence in story.sentences], draft.brief))
    }
    for index, line in zip(prompts, writer.lines(list(prompts.values())), strict=True):
        titles[index] = line.strip(' ."')
    return [replace(story, title=title or story.title) for story, title in zip(stories, titles, strict=True)]


def _gap(text: str, end: int, start: int) -> str:
    """Only a script without spaces has none between its sentences."""
    if "\n\n" in text[end:start]:
        return "\n\n"
    return "" if end == start and is_unspaced(text[max(end - 2, 0) : start + 1]) else " "
