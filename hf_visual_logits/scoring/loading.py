"""Loading a scorer by name, once per process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import torch

from ..data.defaults import DEFAULT_SCORER
from .placement import Device, DType, choose_device, choose_dtype
from .scorer import Scorer
from .transformers_scorer import TransformersScorer

_lock = Lock()


def load_scorer(name: str = DEFAULT_SCORER, *, device: Device = None, dtype: DType = None) -> Scorer:
    """Load a scorer, or return the one that this process has loaded already.

    Args:
        name: A transformers CLIP or SigLIP id or folder, or an open_clip model as
            `open_clip:ViT-B-32/openai`, `hf-hub:...` or `local-dir:...`.
        device: By default a GPU where there is one.
        dtype: By default bfloat16 where the processor has it, else float32.
    """
    place = choose_device(device)
    with _lock:
        return _load(str(name), place, choose_dtype(dtype, place))


def as_scorer(scorer: str | Scorer) -> Scorer:
    if isinstance(scorer, Scorer):
        return scorer
    if not isinstance(scorer, str) and not hasattr(scorer, "__fspath__"):
        raise TypeError("scorer must be a name, or have name, logit_scale, embed_images and embed_texts")
    return load_scorer(scorer)


@contextmanager
def explaining_failure(what: str, name: str) -> Iterator[None]:
    """Hub, network and file errors come in many types and lengths. Say in one line what could not be loaded."""
    try:
        yield
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise OSError(f"cannot load the {what} {name!r}: {cause}") from error


@cache
def _load(name: str, device: torch.device, dtype: torch.dtype) -> Scorer:
    with explaining_failure("scorer", name):
        if name.startswith(("open_clip:", "hf-hub:", "local-dir:")):
            from .open_clip_scorer import OpenClipScorer  # open_clip takes seconds to import.

            return OpenClipScorer(name, device, dtype)
        return TransformersScorer(name, device, dtype)
