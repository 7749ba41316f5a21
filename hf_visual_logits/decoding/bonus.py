"""The lexicon's part in decoding: an album's cues, and a bonus for the words that stand out in its photos."""

from functools import cached_property

import torch
from torch import Tensor

from ..data.sentences import count_words
from ..scoring.cues import choose_cues
from ..scoring.lexicon import Lexicon
from .aggregates import photo_weights
from .history import Tokens
from .position import Position
from .prompts import is_few_shot
from .settings import Settings
from .spellings import Spellings
from .tokens import TokenTable

_STANDS_OUT = 1.5  # standard deviations above the mean word
_RECENT_WORDS = 40
_PATIENCE = 8  # words, after which the pull towards a cue grows no further
_SUBJECT_AND_VERB = 2  # words, over which the bonus sets in. At once, it makes captions: "We cheering fans".
_MOST_WHEN_CUED = 4.5  # A model that knows its cues already would be pushed past its grammar by more.
_CARRY = 2.0  # A word that is begun should be finished.


class WordBonus:
    def __init__(
        self,
        lexicon: Lexicon,
        spellings: Spellings,
        table: TokenTable,
        photos: Tensor,
        scale: float,
        settings: Settings,
    ) -> None:
        self._lexicon, self._spellings, self._table = lexicon, spellings, table
        self._settings, self._scale = settings, scale
        self._cosines = lexicon.cosines(photos).T  # [words, photos]
        self._allowed = lexicon.allowed(settings.exclude_words)
        self.cues = choose_cues(lexicon, scale * self._cosines.T, self._allowed)
        self._is_cue = torch.zeros(len(photos), len(lexicon.words), dtype=torch.bool)
        for photo, words in enumerate(self.cues):
            self._is_cue[photo, [lexicon.index[word] for word in words]] = True
        self._prominence: dict[int, Tensor] = {}

    def __call__(self, story: Tokens, position: Position, prompt: str) -> Tensor:
        """[vocabulary]. The bonus is weaker where the prompt holds the cues, and the model knows them already."""
        settings, photo, sentence = self._settings, position.photo, position.sentences.rest
        cued = not is_few_shot(prompt) and all(cue in prompt for words in self.cues for cue in words)
        own, words = self._is_cue[photo], count_words(sentence)
        weight = settings.cued_bonus if cued else settings.bonus
        bonus = weight * self._prominence_at(photo) + settings.cue_order * own
        named = int((bonus[self._lexicon.find(sentence)] > 0).sum())
        overdue = 0.0 if named or position.sentences_left is None else settings.urgency * min(words, _PATIENCE)
        bonus = bonus + overdue * own
        carried = self._spellings.next_tokens(_CARRY * bonus, story)
        # And a word that is whole should stay so: "mess" had its bonus, and "messenger" must not keep it.
        last = self._lexicon.index.get(sentence.rpartition(" ")[2].lower())
        whole = 0.0 if last is None else _CARRY * float(bonus[last])

        # Diminishing returns. Without them a story is a string of synonyms.
        bonus = bonus * self._freshness(position.sentences.text) * 0.5**named
        bonus = bonus * min(words / _SUBJECT_AND_VERB, 1)
        if cued:  # A later photo's cue belongs in a later sentence.
            bonus = bonus.clamp(max=_MOST_WHEN_CUED) - settings.cue_order * self._is_cue[photo + 1 :].any(0)

        tokens = self._spellings.first_tokens(bonus) - whole * self._table.word_tails
        return tokens if carried is None else torch.where(carried > 0, carried, tokens)

    def _freshness(self, text: str) -> Tensor:
        """[words]: 0 for a word that was said lately, 1 for one that is unlike any such."""
        fresh = torch.ones(len(self._lexicon.words))
        for word in self._lexicon.find(text[-20 * _RECENT_WORDS :])[-_RECENT_WORDS:]:
            fresh *= 1 - self._lexicon.nearness(word)
        return fresh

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
        per_photo += self._is_cue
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
