"""The lexicon's part in decoding: an album's cues, and a bonus for the words that stand out in its photos."""

from functools import cached_property, lru_cache

import torch
from torch import Tensor

from ..data.sentences import count_words
from ..scoring.cues import choose_cues
from ..scoring.lexicon import Lexicon
from .aggregates import photo_weights
from .history import Tokens
from .position import Position
from .prompts import Prompt
from .settings import Settings
from .spellings import Spellings
from .tokens import TokenTable

_STANDS_OUT = 1.5  # standard deviations above the mean word
_SHORT_LIST = 20  # words, among which none could be that many deviations above the rest
_RECENT_WORDS = 40
_PATIENCE = 8  # words, after which the pull towards a cue grows no further
_SUBJECT_AND_VERB = 2  # words, over which the bonus sets in. At once, it makes captions: "We cheering fans".
_MOST_WHEN_CUED = 4.5  # A model that knows its cues already would be pushed past its grammar by more.
_AFTER_ONE = 0.8  # what is left of the bonus after each word that a sentence has named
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
        self._asked_for = lru_cache(256)(lexicon.find)
        self._prominence: dict[int, Tensor] = {}

    def __call__(self, story: Tokens, position: Position, prompt: Prompt) -> Tensor:
        """[vocabulary]"""
        sentence, cued = position.sentences.rest, self._is_cued(prompt)
        merit, worth = self._weigh(position, count_words(sentence), cued)
        if cued:  # A later photo's cue belongs in a later sentence.
            worth = worth - self._settings.cue_order * self._is_cue[position.photo + 1 :].any(0)
        absence = self._absence.index_fill(0, torch.tensor(self._asked_for(prompt.text), dtype=torch.long), 0)
        worth = worth - self._settings.absence_penalty * absence
        # A word that is whole should stay so: "mess" had its bonus, and "messenger" must not keep it.
        last = self._lexicon.index.get(sentence.rpartition(" ")[2].lower())
        whole = 0.0 if last is None else _CARRY * float(merit[last])
        tokens = self._spellings.first_tokens(worth) - whole * self._table.word_tails
        carried = self._spellings.next_tokens(_CARRY * merit, story)
        return tokens if carried is None else torch.where(carried > 0, carried, tokens)

    def next_word(self, position: Position, prompt: Prompt) -> Tensor | None:
        """[vocabulary]: the bonus one word later. None once the sentence names something, so that it can end."""
        if self._named(position):
            return None
        words = count_words(position.sentences.rest) + 1
        return self._spellings.first_tokens(self._weigh(position, words, self._is_cued(prompt))[1])

    def _is_cued(self, prompt: Prompt) -> bool:
        return not prompt.few_shot and all(cue in prompt.text for words in self.cues for cue in words)

    def _named(self, position: Position) -> int:
        """How many of the photo's words the sentence has used."""
        belongs = (self._prominence_at(position.photo) > 0) | self._is_cue[position.photo]
        return int(belongs[self._lexicon.find(position.sentences.rest)].sum())

    def _weigh(self, position: Position, words: int, cued: bool) -> tuple[Tensor, Tensor]:
        """Both [words]: how well each suits the photo, and what it is worth after a sentence's first `words`."""
        settings, own, named = self._settings, self._is_cue[position.photo], self._named(position)
        weight = settings.cued_bonus if cued else settings.bonus  # Weaker where the model knows the cues already.
        merit = weight * self._prominence_at(position.photo) + settings.cue_order * own
        if not named and position.sentences_left is not None:
            merit = merit + settings.urgency * min(words, _PATIENCE) * own
        # Diminishing returns. Without them a story is a string of synonyms.
        worth = merit * self._freshness(position.sentences.text) * _AFTER_ONE**named * min(words / _SUBJECT_AND_VERB, 1)
        return merit, worth.clamp(max=_MOST_WHEN_CUED) if cued else worth

    @cached_property
    def _absence(self) -> Tensor:
        """[words]: 1 for a word that suits no photo better than most words do, 0 for one that stands out in any."""
        best = (self._cosines - self._cosines.mean(0)).amax(1)
        if len(best) <= _SHORT_LIST:
            return torch.zeros_like(best)
        return (1 - best / (_STANDS_OUT * best.std().clamp(min=1e-6))).clamp(0, 1)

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
        threshold = _STANDS_OUT * logits.std() if len(logits) > _SHORT_LIST else 0
        return (logits - logits.mean() - threshold).relu() * self._allowed
