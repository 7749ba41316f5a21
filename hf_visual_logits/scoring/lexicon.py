"""Picturable words, embedded once, so that one matrix product scores every word against every photo."""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..data.sentences import is_unspaced
from .per_scorer import PerScorer
from .scorer import Scorer
from .stored_embeddings import stored_embeddings
from .word_list import WordList, WordSource, word_list, words_in

WORD_TEMPLATE = "a photo of {}"

# Between centred embeddings, 99 pairs of words in 100 have a cosine below about this.
_UNRELATED = 0.3
# A word near the mean of all words, such as "trip", matches any photo fairly well.
_VAGUENESS_COST = 0.15


class Lexicon:
    def __init__(self, entries: WordList, embeddings: Tensor) -> None:
        self.words = [word for word, _ in entries]
        self.index = {word: index for index, word in enumerate(self.words)}
        self.log_counts = torch.tensor([float(count) for _, count in entries]).log()
        self.embeddings = embeddings  # [words, width]
        # All texts share a large common direction. What is left tells words apart.
        self.centred = normalize(embeddings - embeddings.mean(0), dim=-1)
        vagueness = embeddings @ normalize(embeddings.mean(0), dim=0)
        self._bias = _VAGUENESS_COST * (vagueness - vagueness.mean())
        self._nearness: dict[int, Tensor] = {}
        self._unspaced = [word for word in self.words if is_unspaced(word)]

    def cosines(self, photos: Tensor) -> Tensor:
        """[photos, words], less each word's bias."""
        return photos @ self.embeddings.T - self._bias

    def nearness(self, word: int) -> Tensor:
        """[words]: 1 for the word itself, about 0.8 for its plural, 0 for an unrelated word."""
        if word not in self._nearness:
            cosines = self.centred @ self.centred[word]
            self._nearness[word] = ((cosines - _UNRELATED) / (1 - _UNRELATED)).clamp(0, 1)
        return self._nearness[word]

    def find(self, text: str) -> list[int]:
        """The words and two-word phrases of the lexicon that a text uses."""
        words = words_in(text)
        phrases = map(" ".join, pairwise(words))
        unspaced = (word for word in self._unspaced if word in text)
        return [self.index[entry] for entry in (*words, *phrases, *unspaced) if entry in self.index]

    def allowed(self, exclude: Iterable[str]) -> Tensor:
        """[words], False for the excluded ones."""
        mask = torch.ones(len(self.words), dtype=torch.bool)
        mask[[self.index[word] for word in map(str.lower, exclude) if word in self.index]] = False
        return mask


def load_lexicon(scorer: Scorer, words: WordSource = True) -> Lexicon:
    entries = word_list(words)
    return _lexicons.get(scorer, entries, lambda: Lexicon(entries, stored_embeddings(scorer, word_prompts(entries))))


def word_prompts(entries: WordList) -> list[str]:
    return [WORD_TEMPLATE.format(word) for word, _ in entries]


_lexicons = PerScorer[Lexicon]()
