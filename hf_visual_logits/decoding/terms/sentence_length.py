"""Sentences that are neither stubs nor endless."""

from collections.abc import Iterator

from pydantic import Field

from ...models.tokens import END_MARK
from ...text.sentences import find_sentences, sentence_length
from ..state import StoryState
from ..step_settings import Count
from ..term import Bonus, CountingTerm

_TOO_SHORT = 6.0  # A model that is sure of its full stop can pay this. More would push it past its grammar.


class SentenceLength(CountingTerm):
    """Ending costs while a sentence is short. Once it is long, each word makes the end a nat likelier."""

    min_sentence_words: Count = Field(default=1, description="A shorter sentence ends only as a last resort.")
    long_sentence_words: Count | None = Field(default=None, description="Past this, each word makes the end likelier.")

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if state.sentences_left is None:
            return
        sentence, words = state.sentence, sentence_length(state.sentence)
        if words < self.min_sentence_words and self.min_sentence_words > 1:
            is_other_dot = sentence[-1:].isdigit() or (words and not find_sentences(sentence + ".").spans)  # 3.5, Mr.
            if not is_other_dot:
                yield state.table.matching(END_MARK), -_TOO_SHORT
        elif self.long_sentence_words and words > self.long_sentence_words:
            yield state.table.matching(END_MARK), words - self.long_sentence_words
