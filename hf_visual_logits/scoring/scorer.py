"""A model that embeds photos and texts in one space: what is needed of it, and loading one by name."""

from collections.abc import Hashable, Iterator, Sequence
from threading import Lock
from typing import Protocol, Unpack, runtime_checkable

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from ..models.defaults import DEFAULT_SCORER
from ..models.hub import HubOptions, check_hub_options, explaining_failure, which_files
from ..models.placement import Device, DType, choose_device, choose_dtype
from ..photos.images import Photo, PhotoEmbedding, load_photo
from ..photos.side_by_side import side_by_side
from .transformers_scorer import TransformersScorer

PHOTOS_PER_PASS = 8


@runtime_checkable
class Scorer(Protocol):
    """Any object with these four members can steer a story. Embeddings may have any length, dtype and device.

    One that also has `embed_views(images)` is asked that where an `Album` is read. It gives [views, width] for each
    image: its embedding, and then those of its regions.
    """

    name: str
    """Names the scorer in results and in the lexicon's cache."""

    logit_scale: float
    """The factor that turns a cosine into a logit."""

    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        """[images, width], from upright RGB images."""

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """[texts, width]. A text that is too long should lose its beginning, since candidates come last."""


def photo_embeddings(scorer: Scorer, photos: Sequence[Photo]) -> Tensor:
    """[photos, width], of unit length and on the CPU."""
    return torch.stack([views[0].clone() for views in photo_views(scorer, photos, regions=False)])


@torch.no_grad()
def photo_views(scorer: Scorer, photos: Sequence[Photo], regions: bool = True) -> Iterator[Tensor]:
    """For each photo, [views, width]: the whole, and then any regions. Only a few photos are in memory at a time."""
    with_regions, width = getattr(scorer, "embed_views", None) if regions else None, None
    embed = with_regions or (lambda images: scorer.embed_images(images)[:, None])
    for start in range(0, len(photos), PHOTOS_PER_PASS):
        batch = photos[start : start + PHOTOS_PER_PASS]
        images = side_by_side(load_photo, [photo for photo in batch if not isinstance(photo, PhotoEmbedding)])
        fresh = list(map(_unit, embed(images))) if images else []
        width = width or (fresh[0] if fresh else text_embeddings(scorer, ["a photo"])).shape[1]
        for photo in batch:
            yield _given(scorer, photo, width) if isinstance(photo, PhotoEmbedding) else fresh.pop(0)


@torch.no_grad()
def text_embeddings(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    """[texts, width], of unit length and on the CPU."""
    return _unit(scorer.embed_texts(texts))


def _given(scorer: Scorer, photo: PhotoEmbedding, width: int) -> Tensor:
    if photo.scorer not in (None, scorer.name):
        raise ValueError(f"a PhotoEmbedding was made by {photo.scorer}, but the scorer is {scorer.name}")
    if len(photo.vector) != width:
        raise ValueError(
            f"a PhotoEmbedding has {len(photo.vector)} numbers, but the scorer {scorer.name} gives {width}"
        )
    return _unit(torch.cat([torch.from_numpy(photo.vector)[None], torch.from_numpy(photo.regions)]))


def _unit(embeddings: Tensor) -> Tensor:
    return normalize(embeddings.float().cpu(), dim=-1)


def load_scorer(
    name: str = DEFAULT_SCORER, *, device: Device = None, dtype: DType = None, **hub: Unpack[HubOptions]
) -> Scorer:
    """Load a scorer, or return the one that this process has loaded already.

    Args:
        name: A transformers CLIP, MetaCLIP 2, SigLIP or SigLIP 2 id or folder, or an open_clip model as
            `open_clip:ViT-B-32/openai`, `hf-hub:...` or `local-dir:...`.
        device: By default a GPU where there is one.
        dtype: By default half precision where the processor is fast in it, else float32.
        **hub: `revision`, `token`, `cache_dir` and `local_files_only`, as in any `from_pretrained`.
    """
    check_hub_options(hub)
    name, place = str(name), choose_device(device)
    precision = choose_dtype(dtype, place)
    key = name, place, precision, which_files(hub)
    with _lock:
        if key not in _loaded:
            _loaded[key] = _load(name, place, precision, hub)
        return _loaded[key]


def as_scorer(scorer: str | Scorer) -> Scorer:
    if isinstance(scorer, Scorer):
        return scorer
    if not isinstance(scorer, str) and not hasattr(scorer, "__fspath__"):
        raise TypeError("scorer must be a name, or have name, logit_scale, embed_images and embed_texts")
    return load_scorer(scorer)


def _load(name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> Scorer:
    with explaining_failure("scorer", name):
        if name.startswith(("open_clip:", "hf-hub:", "local-dir:")):
            from .open_clip_scorer import OpenClipScorer  # open_clip takes seconds to import.

            return OpenClipScorer(name, device, dtype, hub)
        return TransformersScorer(name, device, dtype, hub)


_lock = Lock()
_loaded: dict[Hashable, Scorer] = {}
