"""A sentence as words, each with the decoding step at which it was chosen."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..decoding.record import Step
from ..telling.story import Sentence

_PIECE = re.compile(r"(?P<word>[\u3040-\u30ff\u3400-\u9fff]|\w+(?:['’-]\w+)*)|\W+")


@dataclass(frozen=True)
class Word:
    text: str
    step: Step | None = None  # None for spaces and marks, and for words that the model did not choose

    @property
    def source(self) -> int | None:
        """The photo that spoke for this word."""
        return self.step.chosen.source if self.step and self.step.chosen else None


def words_of(sentence: Sentence) -> list[Word]:
    """The reader's text may differ from the model's in case, spacing and names, so the two are aligned."""
    written = [(letter.lower(), step) for step in sentence.steps for letter in step.text]
    shown = [letter.lower() for letter in sentence.text]
    # From the end, since an opening comes first and has no steps.
    matcher = SequenceMatcher(None, shown[::-1], [letter for letter, _ in written][::-1], autojunk=False)
    step_at = {
        len(shown) - 1 - (at + offset): written[-1 - (other + offset)][1]
        for at, other, size in matcher.get_matching_blocks()
        for offset in range(size)
    }
    words = []
    for piece in _PIECE.finditer(sentence.text):
        is_written = piece["word"] and all(at in step_at for at in range(*piece.span()))
        step = step_at[piece.start()] if is_written else None
        words.append(Word(piece[0], step if step and step.candidates else None))
    return words
