"""What the planner needs from a model that embeds photos and texts in one space."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ..data.photos import Photo, PhotoEmbedding, load_photo

PHOTOS_PER_PASS = 8


@runtime_checkable
class Scorer(Protocol):
    """Any object with these four members can steer a story. Embeddings may have any length, dtype and device."""

    name: str
    """Names the scorer in results and in the lexicon's cache."""

    logit_scale: float
    """The factor that turns a cosine into a logit."""

    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        """[images, width], from upright RGB images."""

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """[texts, width]. A text that is too long should lose its beginning, since candidates come last."""


@torch.no_grad()
def photo_embeddings(scorer: Scorer, photos: Sequence[Photo]) -> Tensor:
    """[photos, width], of unit length and on the CPU. Only a few photos are in memory at a time."""
    rows = {at: _given(scorer, photo) for at, photo in enumerate(photos) if isinstance(photo, PhotoEmbedding)}
    waiting = [at for at in range(len(photos)) if at not in rows]
    for start in range(0, len(waiting), PHOTOS_PER_PASS):
        batch = waiting[start : start + PHOTOS_PER_PASS]
        rows.update(zip(batch, _unit(scorer.embed_images([load_photo(photos[at]) for at in batch])), strict=True))
    if len(waiting) < len(photos):
        width = len(rows[waiting[0]]) if waiting else text_embeddings(scorer, ["a photo"]).shape[1]
        if wrong := [len(row) for row in rows.values() if len(row) != width]:
            raise ValueError(f"a PhotoEmbedding has {wrong[0]} numbers, but the scorer {scorer.name} gives {width}")
    return torch.stack([rows[at] for at in range(len(photos))])


@torch.no_grad()
def text_embeddings(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    """[texts, width], of unit length and on the CPU."""
    return _unit(scorer.embed_texts(texts))


def _given(scorer: Scorer, photo: PhotoEmbedding) -> Tensor:
    if photo.scorer not in (None, scorer.name):
        raise ValueError(f"a PhotoEmbedding was made by {photo.scorer}, but the scorer is {scorer.name}")
    return _unit(torch.from_numpy(photo.vector))


def _unit(embeddings: Tensor) -> Tensor:
    return normalize(embeddings.float().cpu(), dim=-1)
