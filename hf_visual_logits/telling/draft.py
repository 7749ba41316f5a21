"""A story while it is written: in the model's own form, and a window of photos at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil

from ..data.sentences import find_sentences, has_words, is_unspaced, typed_sentences
from ..decoding.album import SeenAlbum
from ..decoding.prompts import Brief, Prompt
from ..decoding.record import Step
from ..decoding.thinking import answer_in

# Small models lose count in a longer list of scenes, and with windows the time grows linearly with the photos.
WINDOW = 8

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

    album: SeenAlbum
    brief: Brief
    first: int = 0  # the window's first photo
    lines: tuple[Line, ...] = ()
    scenes: tuple[str, ...] = ()  # what the prompts so far have said of the photos
    occasion: str | None = None
    finished: bool | None = None  # None while there is more to tell

    @property
    def window(self) -> SeenAlbum:
        if not self.album.settings.sentences_per_image:
            return self.album
        steps = len(self.album) - self.first - 1
        windows = max(ceil(steps / (WINDOW - 1)), 1)
        return self.album[self.first : self.first + ceil(steps / windows) + 1]

    def photo_of(self, line: int) -> int:
        return min(line // (self.album.settings.sentences_per_image or 1), len(self.album) - 1)

    def continued(self, prompt: Prompt, steps: Sequence[Step], ended: bool) -> "Draft":
        """The draft after the model has written `steps` for this window. `ended` says that it stopped by itself."""
        each = self.album.settings.sentences_per_image
        kept = self.lines[: self.first * (each or 0)]
        lines, whole = self._lines(prompt, [step.after_photos(self.first) for step in steps], ended)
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

    def _lines(self, prompt: Prompt, steps: Sequence[Step], ended: bool) -> tuple[list[Line], int]:
        """The window's sentences, and how many of them are whole."""
        opening, written = self.brief.opening, "".join(step.text for step in steps)
        answer = answer_in(written, prompt.text) or ""
        found = find_sentences(opening + answer, skip_preamble=not prompt.numbered, typed=len(opening))
        is_line_number = prompt.numbered and found.rest.isdigit()
        has_rest = has_words(found.rest) and not is_line_number
        spans = [*found.spans, (found.rest_start, len(found.text))] if has_rest else list(found.spans)
        shift = len(found.text) - len(written)
        ends = [end + shift for end in accumulate(len(step.text) for step in steps)]
        texts = [found.text[start:end].strip() for start, end in spans]
        lines = [
            Line(
                text=_NEXT_NUMBER.sub("", text) if prompt.numbered else text,
                steps=tuple(s for s, at in zip(steps, ends, strict=True) if max(start, len(opening)) < at <= end),
                gap=_gap(found.text, spans[index - 1][1], start) if index else " ",
            )
            for index, ((start, end), text) in enumerate(zip(spans, texts, strict=True))
        ]
        return lines, len(spans) if ended else len(found.spans)


def _gap(text: str, end: int, start: int) -> str:
    """Only a script without spaces has none between its sentences."""
    if "\n\n" in text[end:start]:
        return "\n\n"
    return "" if end == start and is_unspaced(text[max(end - 2, 0) : start + 1]) else " "
