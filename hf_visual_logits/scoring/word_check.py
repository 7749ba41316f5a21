"""The probability that a photo shows a phrase. A scorer checks a word far better than it names one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from .once import PerScorer
from .scorer import Scorer, text_embeddings
from .stored_embeddings import packaged_embeddings, stored_embeddings
from .vocabulary import read_vocabulary

TEMPLATE = "a photo of {}"
DOUBTED = -1.5  # the log-odds below which a word fails the check

_YARDSTICK = slice(None, None, 8)  # These of the packaged phrases are enough for a mean and a deviation.
_PHRASES_KEPT = 256


class Calibration(NamedTuple):
    """From a match to the log-odds, where half of all phrases are true. examples/benchmarks/word_check.py fits it."""

    even: float  # the match at which the odds are even
    slope: float


WHOLE = Calibration(even=1.0, slope=1.2)
WITH_REGIONS = Calibration(even=2.9, slope=1.5)  # The best of many views is higher by chance alone.


class WordCheck:
    """A photo is given as its views [views, width]: the whole, and then any regions."""

    def __init__(self, scorer: Scorer) -> None:
        self._yardstick = stored_embeddings(scorer, [phrase.prompt for phrase in read_vocabulary()[_YARDSTICK]])
        self._packaged = packaged_embeddings(scorer)
        self._fresh = lru_cache(_PHRASES_KEPT)(lambda text: text_embeddings(scorer, [text])[0])

    def embed(self, phrases: Sequence[str]) -> Tensor:
        """[phrases, width]"""
        texts = [TEMPLATE.format(" ".join(phrase.lower().split())) for phrase in phrases]
        return torch.stack([self._packaged[t].float() if t in self._packaged else self._fresh(t) for t in texts])

    def matches(self, phrases: Tensor, views: Tensor) -> Tensor:
        """[views, phrases]: cosines, in deviations above each view's mean for the packaged phrases."""
        deviation, mean = torch.std_mean(views.float() @ self._yardstick.T, dim=1, keepdim=True)
        return (views.float() @ phrases.T - mean) / deviation.clamp(min=1e-6)

    def log_odds(self, phrases: Tensor, views: Tensor) -> Tensor:
        """[phrases]: that the photo shows each, going by the view that matches it best."""
        even, slope = WITH_REGIONS if len(views) > 1 else WHOLE
        return slope * (self.matches(phrases, views).amax(0) - even)


def load_word_check(scorer: Scorer) -> WordCheck:
    return _checks.get(scorer, (), lambda: WordCheck(scorer))


_checks = PerScorer[WordCheck]()
