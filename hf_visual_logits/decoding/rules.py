"""The paper's formulas: weighing the photos (Eq 10), merging their matches (Eq 11), and scoring candidates (Eq 14)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

# (cosines [texts, photos], weights [photos]) -> [texts]
Aggregate = Callable[[Tensor, Tensor], Tensor]


def photo_weights(photo: int, photos: int, sigma: float) -> Tensor:
    """Eq 10: a Gaussian over the album, centred on the current photo."""
    return (-0.5 * ((torch.arange(photos) - photo) / sigma) ** 2).softmax(0)


def log_shown_around(log_odds: Tensor, photo: int | None, sigma: float) -> Tensor:
    """From [photos, texts] to the log-probability that this photo, or by Eq 10 one near it, shows each. None is any."""
    if photo is None:
        return logsigmoid(log_odds.amax(0))
    weights = photo_weights(photo, len(log_odds), sigma)
    return (logsigmoid(log_odds) + (weights / weights.max()).log()[:, None]).amax(0)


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


@dataclass(frozen=True)
class Candidates:
    """One step's candidates. Each tensor has one entry per candidate."""

    tokens: Tensor
    log_p: Tensor  # The language model's log-probability.
    bonus: Tensor  # What the other terms have added to it.
    log_q: Tensor  # The photo score (Eq 12), or 0 where the scorer was not asked.
    penalty: Tensor  # The largest cosine to an earlier hidden state, or 0 where β is 0.
    strength: float  # γ
    degeneration_penalty: float  # β
    asked: tuple[int, ...] = ()  # The candidates that the scorer was asked about.
    matches: Tensor | None = None  # [asked, photos]: their scaled cosines.


Rule = Callable[[Candidates], Tensor]


def additive(c: Candidates) -> Tensor:
    return c.log_p + c.bonus + c.strength * c.log_q - c.degeneration_penalty * c.penalty


def paper(c: Candidates) -> Tensor:
    """log(p·q^γ + β·(1 − penalty)). That is Eq 14 plus β, so it ranks the same and is never negative."""
    return torch.logaddexp(c.log_p + c.bonus + c.strength * c.log_q, _novelty(c).log())


def magic(c: Candidates) -> Tensor:
    """log((1 − a)·p + a·(1 − penalty) + b·q), with β as a and γ as b."""
    p = (c.log_p + c.bonus).exp()
    return ((1 - c.degeneration_penalty) * p + _novelty(c) + c.strength * c.log_q.exp()).clamp(min=1e-30).log()


def _novelty(c: Candidates) -> Tensor:
    return c.degeneration_penalty * (1 - c.penalty).clamp(min=0)


RULES: dict[str, Rule] = {"additive": additive, "paper": paper, "magic": magic}
