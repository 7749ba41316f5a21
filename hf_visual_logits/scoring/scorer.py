"""What the planner needs from a model that embeds photos and texts in one space."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ..data.photos import Photo, load_photo

_PHOTOS_PER_PASS = 8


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
    batches = (photos[at : at + _PHOTOS_PER_PASS] for at in range(0, len(photos), _PHOTOS_PER_PASS))
    return torch.cat([_unit(scorer.embed_images([load_photo(photo) for photo in batch])) for batch in batches])


@torch.no_grad()
def text_embeddings(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    """[texts, width], of unit length and on the CPU."""
    return _unit(scorer.embed_texts(texts))


def _unit(embeddings: Tensor) -> Tensor:
    return normalize(embeddings.float().cpu(), dim=-1)
