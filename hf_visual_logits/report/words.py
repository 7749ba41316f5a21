"""A sentence as words, each with the decoding steps at which it was written."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..formats.steps import Step
from ..formats.story import Sentence

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# A word with the marks that must stay on its line, spaced ones too, or else the space between two words.
_PIECE = re.compile(rf"[^\w\s]*(?:[{_UNSPACED}][^\w\s「『（]*|[^\s{_UNSPACED}]+)(?: [^\w\s]+(?!\S))*|\s+")


@dataclass(frozen=True)
class Word:
    text: str
    steps: tuple[Step, ...] = ()  # none for spaces and marks, and for words that the model did not choose
    before: str = ""  # the marks around it
    after: str = ""
    source: int | None = None  # the photo that spoke for it

    @property
    def step(self) -> Step | None:
        """The step that began this word, if anything was weighed there."""
        return self.steps[0] if self.steps and self.steps[0].candidates else None


def words_of(sentence: Sentence, scenes: Sequence[str] = ()) -> list[Word]:
    """`scenes` has what was said of each of the album's photos."""
    step_at = _steps_by_letter(sentence)
    words = []
    for piece in _PIECE.finditer(sentence.text):
        letters = [at for at in range(*piece.span()) if unicodedata.category(sentence.text[at])[0] in "LMN"]
        if not letters or any(at not in step_at for at in letters):
            words.append(Word(piece[0]))
            continue
        start, end = letters[0] - piece.start(), letters[-1] + 1 - piece.start()
        text, steps = piece[0][start:end], tuple({id(step_at[at]): step_at[at] for at in letters}.values())
        words.append(Word(text, steps, piece[0][:start], piece[0][end:], _source(text, steps, sentence.image, scenes)))
    return words


def _source(text: str, steps: Sequence[Step], own: int, scenes: Sequence[str]) -> int | None:
    """The record goes by single tokens, so a word that took several is also looked for in the scenes."""
    sources = [step.chosen.source for step in steps if step.chosen]
    if len(steps) > 1:
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)", re.IGNORECASE)
        sources += sorted((at for at, scene in enumerate(scenes) if word.search(scene)), key=lambda at: abs(at - own))
    return next((source for source in sources if source is not None), None)


def _steps_by_letter(sentence: Sentence) -> dict[int, Step]:
    """The reader's text may differ from the model's in case, spacing and names, so the two are aligned."""
    written = [(letter.lower(), step) for step in sentence.steps for letter in step.text]
    shown = [letter.lower() for letter in sentence.text]
    # From the end, since an opening comes first and has no steps.
    matcher = SequenceMatcher(None, shown[::-1], [letter for letter, _ in written][::-1], autojunk=False)
    return {
        len(shown) - 1 - (at + offset): written[-1 - (other + offset)][1]
        for at, other, size in matcher.get_matching_blocks()
        for offset in range(size)
    }
