"""The scorer's verdict on a step's candidates (Eq 9, 11 and 12)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..scoring.scorer import Scorer, text_embeddings
from .aggregates import Aggregate

_MOST_CONTENDERS = 3


def contenders(scores: Tensor, is_content: Tensor, margin: float | None) -> Tensor:
    """Which candidates are worth a scorer pass: content words in close contest or, with no margin, all."""
    if margin is None:
        return torch.arange(len(scores))
    close = (is_content & (scores >= scores.max() - margin)).nonzero()[:_MOST_CONTENDERS, 0]
    return close if len(close) > 1 else close[:0]


def text_cosines(scorer: Scorer, texts: Sequence[str], photos: Tensor) -> Tensor:
    """Eq 9, as [texts, photos]."""
    place = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return text_embeddings(scorer, list(place))[[place[text] for text in texts]] @ photos.T


def log_photo_scores(cosines: Tensor, weights: Tensor, aggregate: Aggregate, scale: float) -> Tensor:
    """The log of Eq 12. Raw cosines differ too little to matter, hence the scale."""
    merged = aggregate(cosines, weights)
    if merged.shape != cosines.shape[:1] or not merged.isfinite().all():
        raise ValueError("aggregate must return one finite value for each row of the cosines")
    return (scale * merged).log_softmax(0)


def mean_photo(photos: Tensor) -> Tensor:
    """Every photo replaced by the album's mean, as the paper gives albums to MAGIC."""
    return normalize(photos.mean(0), dim=0).expand_as(photos)
