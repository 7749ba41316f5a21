"""How much each photo counts for a sentence (Eq 10), and ways to merge a text's matches into one (Eq 11)."""

from collections.abc import Callable

import torch
from torch import Tensor

# (cosines [texts, photos], weights [photos]) -> [texts]
Aggregate = Callable[[Tensor, Tensor], Tensor]


def photo_weights(photo: int, photos: int, sigma: float) -> Tensor:
    """Eq 10: a Gaussian over the album, centred on the current photo."""
    return (-0.5 * ((torch.arange(photos) - photo) / sigma) ** 2).softmax(0)


def planner(cosines: Tensor, weights: Tensor) -> Tensor:
    """Eq 11 on 1 + D, which stays defined for the negative cosines that SigLIP gives."""
    return (cosines.clamp(min=-1 + 1e-6).log1p() @ weights).expm1()


def product(cosines: Tensor, weights: Tensor) -> Tensor:
    """Eq 11 as printed."""
    return cosines.clamp(min=1e-6).pow(weights).prod(-1)


def best(cosines: Tensor, weights: Tensor) -> Tensor:
    return cosines.amax(-1)


def mean(cosines: Tensor, weights: Tensor) -> Tensor:
    return cosines.mean(-1)


def local(cosines: Tensor, weights: Tensor) -> Tensor:
    return cosines[:, weights.argmax()]


AGGREGATES: dict[str, Aggregate] = {
    "planner": planner,
    "product": product,
    "max": best,
    "mean": mean,
    "local": local,
}
