"""Choosing a few photos out of many: varied ones, good ones, and some from every chapter."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .scorer import Scorer, text_embeddings

_NEAR_DUPLICATE = 0.95
# Each photo is compared with this many, taken evenly from the rest, so that memory grows in line with their number.
_SAMPLE = 1024
_PEOPLE = ("a photo of a person", "a photo of a child", "a photo of a group of people")
_NO_PEOPLE = ("a photo of an object", "a photo of a landscape", "a photo of a building", "a photo of an animal")


def shows_people(scorer: Scorer, embeddings: Tensor) -> Tensor:
    """[photos], from 0 to 1."""
    logits = scorer.logit_scale * embeddings @ text_embeddings(scorer, [*_PEOPLE, *_NO_PEOPLE]).T
    return logits.softmax(1)[:, : len(_PEOPLE)].sum(1)


def choose_varied(
    embeddings: Tensor, count: int, quality: Tensor | None = None, chapters: Sequence[str] | None = None
) -> list[int]:
    """Up to `count` indices, in order, of which no two are near-duplicates.

    The chapters take turns. Each pick is the photo whose `quality`, times what it adds to how well all photos are
    represented, is the greatest.
    """
    quality = torch.ones(len(embeddings)) if quality is None else quality
    parts = _parts(chapters or [""] * len(embeddings), count)
    sample = torch.linspace(0, len(embeddings) - 1, min(len(embeddings), _SAMPLE)).round().long()
    cosines = embeddings @ embeddings[sample].T  # [photos, sample]
    # A burst of fifty shots of one scene counts as one photo.
    weights = 1 / (cosines[sample] >= _NEAR_DUPLICATE).sum(1).clamp(min=1)
    covered = torch.full((len(embeddings),), -1.0)  # each photo's cosine with the nearest pick
    outside = torch.ones(len(embeddings)).index_fill(0, sample, 0)  # A photo that the sample lacks stands for itself.
    chosen: list[int] = []
    while len(chosen) < count and (is_new := covered < _NEAR_DUPLICATE).any():
        gains = (cosines - covered[sample]).relu_() @ weights + outside * (1 - covered) * len(sample) / len(embeddings)
        has_turn = parts == _next_part(parts, quality * is_new, chosen)
        chosen.append(int((gains * quality).masked_fill(~(is_new & has_turn), -1).argmax()))
        covered = torch.maximum(covered, embeddings @ embeddings[chosen[-1]])
        covered[chosen[-1]] = 1
    return sorted(chosen)


def _parts(chapters: Sequence[str], count: int) -> Tensor:
    """[photos]: each one's chapter as a number. Where there are more chapters than picks, neighbours share one."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(chapters))}
    parts = min(count, len(numbers))
    return torch.tensor([numbers[name] * parts // len(numbers) for name in chapters])


def _next_part(parts: Tensor, quality_left: Tensor, chosen: list[int]) -> int:
    """Each part gets one pick. The rest are shared out as seats are, by the root of what a part has left to offer."""
    offered = torch.bincount(parts, weights=quality_left)
    picks = torch.bincount(parts[chosen], minlength=len(offered))
    unseen = (picks == 0) & (offered > 0)
    return int((offered * unseen if unseen.any() else offered.sqrt() / (picks + 0.5)).argmax())
