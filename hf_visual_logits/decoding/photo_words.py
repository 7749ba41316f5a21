"""How the lexicon's words suit the photos of one album."""

from functools import cache, lru_cache
from math import prod

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..models.tokens import token_table
from ..scoring.album import Album
from ..scoring.once import lazy
from .rules import log_shown_around, photo_weights
from .spellings import spellings_of
from .step_settings import StepSettings

_STANDS_OUT = 1.5  # standard deviations above the mean word
_SHORT_LIST = 20  # words, among which none could be that many deviations above the rest


class PhotoWords:
    def __init__(self, album: Album, settings: StepSettings, tokenizer: PreTrainedTokenizerBase) -> None:
        lexicon, photos = album.lexicon, album.embeddings
        assert lexicon and photos is not None
        self.lexicon, self.spellings = lexicon, spellings_of(lexicon, tokenizer, token_table(tokenizer))
        self._album, self._settings, self._scale = album, settings, album.scale
        self._cosines = lexicon.cosines(photos).T  # [words, photos]
        self._allowed = lexicon.allowed(album.reading.exclude_words)
        self.is_cue = torch.zeros(len(photos), len(lexicon.words), dtype=torch.bool)
        for photo, words in enumerate(album.seen_cues):
            self.is_cue[photo, [lexicon.index[word] for word in words]] = True
        self.shown, self.unsaid = lru_cache(16)(self._shown), lru_cache(64)(self._unsaid)
        self.prominence, self._own_words = cache(self._prominence), cache(self._words_of)

    def named(self, photo: int, sentence: str) -> int:
        """How many of the photo's words the sentence has used."""
        return sum(word in self._own_words(photo) for word in self.lexicon.find(sentence))

    def source(self, token: int, photo: int) -> int | None:
        """The photo that a token's word stands out in, the current one before any other."""
        row = self._evidence.get(token)
        if row is None or max(row) < 1:
            return None
        return photo if row[photo] >= max(row) / 2 else row.index(max(row))

    def _prominence(self, photo: int) -> Tensor:
        """[words]: the logits by which each word stands out, for the photos around this one."""
        weights = photo_weights(photo, self._cosines.shape[1], self._settings.sigma)
        return self._standing_out(self._scale * self._settings.aggregate(self._cosines, weights))

    def _words_of(self, photo: int) -> set[int]:
        return set(((self.prominence(photo) > 0) | self.is_cue[photo]).nonzero()[:, 0].tolist())

    def _unsaid(self, said: tuple[int, ...]) -> Tensor:
        """[words]: 0 for a word that has been said, and 1 for one that is like none of them."""
        return prod((1 - self.lexicon.nearness(word) for word in said), start=torch.ones(len(self.lexicon.words)))

    def _shown(self, photo: int | None, given: str) -> tuple[Tensor, Tensor]:
        """First tokens, each with the log-probability that the likeliest of its words is shown."""
        shown = log_shown_around(self._log_odds, photo, self._settings.sigma)
        shown[self.lexicon.find(given)] = 0
        return self.spellings.spread(shown)

    @lazy
    def _log_odds(self) -> Tensor:
        return self._album.log_odds(self.lexicon.embeddings)

    @lazy
    def _evidence(self) -> dict[int, list[float]]:
        """By first token and photo. A cue counts for its photo even where it hardly stands out."""
        per_photo = torch.stack([self._standing_out(self._scale * column) for column in self._cosines.T]) + self.is_cue
        tokens, values = zip(*map(self.spellings.spread, per_photo), strict=True)
        return dict(zip(tokens[0].tolist(), torch.stack(values, 1).tolist(), strict=True))

    def _standing_out(self, logits: Tensor) -> Tensor:
        threshold = _STANDS_OUT * logits.std() if len(logits) > _SHORT_LIST else 0
        return (logits - logits.mean() - threshold).relu() * self._allowed
