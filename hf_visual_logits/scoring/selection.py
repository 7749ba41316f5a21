"""Choosing a few varied photos out of many."""

import torch
from torch import Tensor

_NEAR_DUPLICATE = 0.95


def choose_varied(embeddings: Tensor, count: int) -> list[int]:
    """Up to `count` indices, in order. Each pick adds the most to how well all photos are represented."""
    cosines = embeddings @ embeddings.T
    # A burst of fifty shots of one scene counts as one photo.
    weights = 1 / (cosines >= _NEAR_DUPLICATE).sum(1)
    covered = torch.full((len(cosines),), -1.0)
    chosen: list[int] = []
    while len(chosen) < count and (covered < _NEAR_DUPLICATE).any():
        gains = (cosines - covered).relu() @ weights
        chosen.append(int(gains.masked_fill(covered >= _NEAR_DUPLICATE, -1).argmax()))
        covered = torch.maximum(covered, cosines[chosen[-1]])
    return sorted(chosen)
