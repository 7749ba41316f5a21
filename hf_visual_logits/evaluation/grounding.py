"""Metrics from the photos themselves, which need no references."""

from collections.abc import Sequence
from itertools import permutations
from math import nan
from random import Random

import torch
from torch import Tensor

from ..formats.stories import ToldStory
from ..scoring.scorer import Scorer, text_embeddings
from .intervals import Measure, of_means

CAVEAT = "photo_score and photo_order flatter a method that was steered by the same scorer"

_MOST_PHOTOS_IN_ALL_ORDERS = 6
_SHUFFLES = 720


def grounding(stories: Sequence[ToldStory], photos: Sequence[Tensor], scorer: Scorer) -> dict[str, Measure]:
    """The mean cosine of a sentence to its photo, times 100, and how often the true order beats another."""
    scores, orders = [], []
    for story, album in zip(stories, photos, strict=True):
        if not (placed := story.sentences(len(album))):
            scores.append(0.0)
            orders.append(0.5)
            continue
        texts, places = zip(*placed, strict=True)
        cosines = text_embeddings(scorer, texts) @ album.T  # [sentences, photos]
        sentences, own = torch.arange(len(texts)), torch.tensor(places)
        scores.append(100 * float(cosines[sentences, own].mean()))
        means = cosines[sentences, _orders(len(album))[:, own]].mean(1)
        orders.append(float((means[0] - means[1:]).sign().add(1).div(2).mean()) if len(album) > 1 else nan)
    return {"photo_score": of_means(scores), "photo_order": of_means(orders)}


def _orders(photos: int) -> Tensor:
    """[orders, photos], the true one first."""
    if photos <= _MOST_PHOTOS_IN_ALL_ORDERS:
        return torch.tensor(list(permutations(range(photos))))
    random = Random(0)
    return torch.tensor([list(range(photos)), *(random.sample(range(photos), photos) for _ in range(_SHUFFLES))])
