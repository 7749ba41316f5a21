"""A story while it is written: in the model's own form, and a window of photos at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil

from ..data.photos import Photo
from ..data.sentences import find_sentences, has_words
from ..decoding.position import answer_in
from ..decoding.record import Step

# Small models lose count in a longer list of cues, and with windows the time grows linearly with the photos.
WINDOW = 8


@dataclass(frozen=True)
class Line:
    text: str
    steps: tuple[Step, ...] = ()
    gap: str = " "  # what stands between it and the line before


@dataclass(frozen=True)
class Draft:
    """Each window after the first begins with the last photo told, and with that photo's sentences as its opening."""

    photos: Sequence[Photo]
    sentences_per_image: int | None
    opening: str
    first: int = 0  # the window's first photo
    lines: tuple[Line, ...] = ()
    finished: bool | None = None  # None while there is more to tell

    @property
    def window(self) -> Sequence[Photo]:
        if not self.sentences_per_image:
            return self.photos
        steps = len(self.photos) - self.first - 1
        windows = max(ceil(steps / (WINDOW - 1)), 1)
        return self.photos[self.first : self.first + ceil(steps / windows) + 1]

    def photo_of(self, line: int) -> int:
        return min(line // (self.sentences_per_image or 1), len(self.photos) - 1)

    def continued(self, prompt: str, steps: Sequence[Step], ended: bool) -> "Draft":
        """The draft after the model has written `steps` for this window. `ended` says that it stopped by itself."""
        each = self.sentences_per_image
        kept = self.lines[: self.first * (each or 0)]
        lines, whole = self._lines(prompt, [step.after_photos(self.first) for step in steps], ended)
        overlap = self.lines[len(kept) :]
        lines = [*overlap, *lines[len(overlap) :]]
        if not each:
            return replace(self, lines=tuple(lines), finished=ended)
        wanted = max(len(self.window) * each, len(find_sentences(self.opening).spans))
        draft = replace(self, lines=(*kept, *lines[:wanted]))
        last = self.first + len(self.window) - 1
        if whole < wanted or last == len(self.photos) - 1:
            return replace(draft, finished=whole >= wanted)
        return replace(draft, first=last, opening=" ".join(line.text for line in draft.lines[last * each :]))

    def _lines(self, prompt: str, steps: Sequence[Step], ended: bool) -> tuple[list[Line], int]:
        """The window's sentences, and how many of them are whole."""
        written = "".join(step.text for step in steps)
        answer = answer_in(written, prompt) or ""
        found = find_sentences(self.opening + answer)
        spans = [*found.spans, (found.rest_start, len(found.text))] if has_words(found.rest) else list(found.spans)
        shift = len(found.text) - len(written)
        ends = [end + shift for end in accumulate(len(step.text) for step in steps)]
        lines = [
            Line(
                text=found.text[start:end].strip(),
                steps=tuple(s for s, at in zip(steps, ends, strict=True) if max(start, len(self.opening)) < at <= end),
                gap=_gap(found.text[spans[index - 1][1] : start]) if index else " ",
            )
            for index, (start, end) in enumerate(spans)
        ]
        return lines, len(spans) if ended else len(found.spans)


def _gap(between: str) -> str:
    return "\n\n" if "\n\n" in between else " " if between else ""
