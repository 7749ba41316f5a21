"""The lexicon's part in decoding: an album's cues, and a bonus for the words that stand out in its photos."""

from functools import cached_property

import torch
from torch import Tensor

from ..scoring.cues import choose_cues
from ..scoring.lexicon import Lexicon
from .aggregates import photo_weights
from .history import Tokens
from .position import Position
from .settings import Settings
from .spellings import Spellings

_STANDS_OUT = 1.5  # standard deviations above the mean word
_RECENT_WORDS = 40
_CARRY = 2.0  # A word that is begun should be finished.


class WordBonus:
    def __init__(
        self, lexicon: Lexicon, spellings: Spellings, photos: Tensor, scale: float, settings: Settings
    ) -> None:
        self._lexicon, self._spellings, self._settings, self._scale = lexicon, spellings, settings, scale
        self._cosines = lexicon.embeddings @ photos.T  # [words, photos]
        self._allowed = lexicon.allowed(settings.exclude_words)
        self.cues = choose_cues(lexicon, scale * self._cosines.T, self._allowed)
        self._cue_of = torch.full((len(lexicon.words),), -1)
        for photo, words in enumerate(self.cues):
            self._cue_of[[lexicon.index[word] for word in words]] = photo
        self._prominence: dict[int, Tensor] = {}

    def __call__(self, story: Tokens, position: Position, prompt: str) -> Tensor:
        """[vocabulary]. The bonus is weaker where the prompt holds the cues, and the model knows them already."""
        settings, photo = self._settings, position.photo
        cued = all(cue in prompt for words in self.cues for cue in words)
        bonus = (settings.cued_bonus if cued else settings.bonus) * self._prominence_at(photo)
        if cued:
            bonus = bonus + settings.cue_order * (self._cue_of == photo)
        carried = self._spellings.next_tokens(_CARRY * bonus, story)

        # Diminishing returns. Without them a story is a string of synonyms.
        in_sentence = int((bonus[self._lexicon.find(position.sentences.rest)] > 0).sum())
        fresh = torch.ones_like(bonus)
        for word in self._lexicon.find(position.sentences.text[-20 * _RECENT_WORDS :])[-_RECENT_WORDS:]:
            fresh *= 1 - self._lexicon.nearness(word)
        bonus = bonus * fresh * 0.5**in_sentence
        if cued:  # A later photo's cue waits for its own sentence.
            bonus = bonus - settings.cue_order * (self._cue_of > photo)

        tokens = self._spellings.first_tokens(bonus)
        return tokens if carried is None else torch.where(carried > 0, carried, tokens)

    def sources(self, tokens: Tensor, photo: int) -> list[int | None]:
        """For each token, the photo that its word stands out in, the current one before any other."""
        return [
            None if row.max() < 1 else photo if row[photo] >= row.max() / 2 else int(row.argmax())
            for row in self._evidence[tokens]
        ]

    @cached_property
    def _evidence(self) -> Tensor:
        """[vocabulary, photos]. A cue counts for its photo even where it hardly stands out."""
        per_photo = torch.stack([self._standing_out(self._scale * column) for column in self._cosines.T])
        per_photo += self._cue_of == torch.arange(len(per_photo))[:, None]
        return torch.stack([self._spellings.first_tokens(values) for values in per_photo], 1)

    def _prominence_at(self, photo: int) -> Tensor:
        if photo not in self._prominence:
            weights = photo_weights(photo, self._cosines.shape[1], self._settings.sigma)
            logits = self._scale * self._settings.aggregate(self._cosines, weights)
            self._prominence[photo] = self._standing_out(logits)
        return self._prominence[photo]

    def _standing_out(self, logits: Tensor) -> Tensor:
        # In a short list of the user's own, no word could be that many deviations above the rest.
        threshold = _STANDS_OUT * logits.std() if len(logits) > 20 else 0
        return (logits - logits.mean() - threshold).relu() * self._allowed
