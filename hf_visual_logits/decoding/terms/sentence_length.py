"""Sentences that are neither stubs nor endless."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...data.sentences import count_words, find_sentences
from ..shaping import Bonus
from ..state import StoryState
from ..tokens import END_MARK

_TOO_SHORT = 6.0  # A model that is sure of its full stop can pay this. More would push it past its grammar.


@dataclass(frozen=True)
class SentenceLength:
    """Ending costs while a sentence is short. Once it is long, each word makes the end a nat likelier."""

    min_sentence_words: int = 1
    long_sentence_words: int | None = None

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if state.sentences_left is None:
            return
        sentence, words = state.sentence, count_words(state.sentence)
        if words < self.min_sentence_words and self.min_sentence_words > 1:
            is_other_dot = sentence[-1:].isdigit() or (words and not find_sentences(sentence + ".").spans)  # 3.5, Mr.
            if not is_other_dot:
                yield state.table.matching(END_MARK), -_TOO_SHORT
        elif self.long_sentence_words and words > self.long_sentence_words:
            yield state.table.matching(END_MARK), words - self.long_sentence_words
