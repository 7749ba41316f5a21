"""Loading a scorer by name, once per process."""

from collections.abc import Hashable
from threading import Lock
from typing import Unpack

import torch

from ..data.defaults import DEFAULT_SCORER
from .hub import HubOptions, check_hub_options, explaining_failure, which_files
from .placement import Device, DType, choose_device, choose_dtype
from .scorer import Scorer
from .transformers_scorer import TransformersScorer

_lock = Lock()
_loaded: dict[Hashable, Scorer] = {}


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
