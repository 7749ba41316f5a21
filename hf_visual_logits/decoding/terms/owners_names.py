"""Seeing that the names and places which the owner gave reach the story."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pydantic import Field
from transformers import PreTrainedTokenizerBase

from ...models.tokens import spell
from ...text.sentences import split_sentences
from ..history import Tokens
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, CountingTerm

_WORD = re.compile(r"[^\W\d_]+")


class OwnersNames(CountingTerm):
    """A name that is still unsaid earns a bonus, which grows as the sentences in which it could come run out."""

    name_bonus: Weight = Field(
        default=0.0, description="The bonus for the owner's names, until the story has used them."
    )

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if not (state.prompt.owners_words and state.sentences_left):
            return
        instruction, *notes = state.prompt.owners_words
        wishes = (
            (instruction, state.prompt.brief.told + state.text, state.sentences_left),
            (notes[state.photo], state.sentence, 1),
        )
        for words, said, chances in wishes:
            for name, spelling in _names(state.tokenizer, words or "").items():
                if not re.search(rf"\b{name}\b", said):
                    begun = max(at for at in range(len(spelling)) if not at or state.tokens[-at:] == spelling[:at])
                    yield [spelling[begun]], self.name_bonus / (1 if begun else chances**0.5)


@lru_cache(64)
def _names(tokenizer: PreTrainedTokenizerBase, text: str) -> dict[str, Tokens]:
    """Capitalised words. One that opens a sentence counts only if its lower-case form is no common word."""
    names = {}
    for sentence in split_sentences(text):
        for at, word in enumerate(_WORD.findall(sentence)):
            if word[0].isupper() and len(word) > 1 and (at or len(spell(tokenizer, f" {word.lower()}")) > 1):
                names[word] = spell(tokenizer, f" {word}")
    return names
