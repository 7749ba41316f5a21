"""Seeing that the names and places which the owner gave reach the story."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from transformers import PreTrainedTokenizerBase

from ...data.sentences import split_sentences
from ..history import Tokens
from ..shaping import Bonus
from ..state import StoryState
from ..tokens import spell

_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class OwnersNames:
    """A name that is still unsaid earns a bonus, which grows as the sentences in which it could come run out."""

    name_bonus: float = 0.0

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if not (state.prompt.owners_words and state.sentences_left):
            return
        instruction, *notes = state.prompt.owners_words
        wishes = (
            (instruction, state.prompt.told + state.text, state.sentences_left),
            (notes[state.photo], state.sentence, 1),
        )
        for words, said, chances in wishes:
            for name, spelling in _names(state.album.tokenizer, words or "").items():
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
