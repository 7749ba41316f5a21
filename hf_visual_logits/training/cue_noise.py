"""Cues for a story that has no photos: its own words, with the kinds of mistake that a scorer makes."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random

from ..scoring.lexicon import CUES_PER_PHOTO, Lexicon

_OWN_WORDS = 2
_KEPT, _SWAPPED = 0.7, 0.18  # The rest are dropped: the scorer missed them.
_NEAR_SENTENCE, _NEAR_STORY = 0.3, 0.5  # The other fillers are random words.
_NEIGHBOURS = 12


class CueNoise:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._counts = lexicon.log_counts.exp().tolist()
        self._cumulative_counts = list(accumulate(self._counts))

    def __call__(self, sentences: Sequence[str], random: Random) -> list[list[str]]:
        """Three words for each sentence. As with photos, no word stands for two sentences."""
        said = [list(dict.fromkeys(self.lexicon.find(sentence))) for sentence in sentences]
        story = [word for words in said for word in words]
        used: set[int] = set()
        cues = []
        for words in said:
            chosen = self._own([word for word in words if word not in used], random)
            chosen += [self._filler(words, story, random) for _ in range(4 * CUES_PER_PHOTO)]
            chosen = [word for word in dict.fromkeys(chosen) if word not in used][:CUES_PER_PHOTO]
            used.update(chosen)
            # A scorer's first word is right more often than its third, but not always.
            chosen = [word for _, word in sorted((rank + 4 * random.random(), w) for rank, w in enumerate(chosen))]
            cues.append([self.lexicon.words[word] for word in chosen])
        return cues

    def _own(self, words: list[int], random: Random) -> list[int]:
        # Rare words first, on the whole: a photo shows the cake more surely than the friends.
        words = sorted(words, key=lambda word: random.expovariate(1) * self._counts[word] ** 0.25)[:_OWN_WORDS]
        fates = [(word, random.random()) for word in words]
        return [w if fate < _KEPT else self._neighbour(w, random) for w, fate in fates if fate < _KEPT + _SWAPPED]

    def _filler(self, sentence: list[int], story: list[int], random: Random) -> int:
        draw = random.random()
        if story and draw < _NEAR_SENTENCE + _NEAR_STORY:
            return self._neighbour(random.choice(sentence if sentence and draw < _NEAR_SENTENCE else story), random)
        return random.choices(range(len(self._counts)), cum_weights=self._cumulative_counts)[0]

    def _neighbour(self, word: int, random: Random) -> int:
        nearest = self.lexicon.nearness(word).topk(min(_NEIGHBOURS + 1, len(self._counts))).indices.tolist()
        near = [other for other in nearest if other != word]
        return random.choices(near, [self._counts[other] ** 0.75 for other in near])[0]
