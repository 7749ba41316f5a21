"""The scorer back end for open_clip."""

from collections.abc import Sequence
from threading import Lock

import open_clip
import torch
from PIL import Image
from torch import Tensor

from .hub import HubOptions

_TEXTS_PER_PASS = 16


class OpenClipScorer:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> None:
        architecture, weights, quick_gelu = name, None, False
        if name.startswith("open_clip:"):
            architecture, _, weights = name.removeprefix("open_clip:").partition("/")
            if not weights:
                raise ValueError("it names no weights; write it as open_clip:ViT-B-32/openai")
            # open_clip only warns when weights were trained with another activation than the architecture's.
            quick_gelu = open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu", False)
        # Unlike create_model, this refuses to fall back on random weights.
        model, self._transform = open_clip.create_model_from_pretrained(
            architecture, weights, force_quick_gelu=quick_gelu, cache_dir=hub.get("cache_dir")
        )
        self.name = name
        self.logit_scale = float(model.logit_scale.detach().exp())
        self.model = model.to(device, dtype).eval()
        self._device, self._dtype = device, dtype
        self._tokenizer = open_clip.get_tokenizer(architecture)
        self._tokenizer_lock = Lock()

    @torch.no_grad()
    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        pixels = torch.stack([self._transform(image) for image in images])
        return self.model.encode_image(pixels.to(self._device, self._dtype))

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        with self._tokenizer_lock:
            rows = torch.stack([self._tokens(text) for text in texts])
        distinct, place = rows.unique(dim=0, return_inverse=True)
        parts = [self.model.encode_text(part.to(self._device)) for part in distinct.split(_TEXTS_PER_PASS)]
        return torch.cat(parts)[place]

    def _tokens(self, text: str) -> Tensor:
        """open_clip would cut a long text's end, where the candidate is. Cut its beginning instead."""
        ids: Tensor = self._tokenizer([text], context_length=len(text.encode()) + 1024)[0]
        context = self._tokenizer.context_length
        empty = self._tokenizer([""], context_length=context)[0]
        padding = empty[-1]
        # SigLIP pads with its end token, which belongs to the text.
        length = int((ids != padding).nonzero().max()) + 1 if (ids != padding).any() else 0
        length += bool((empty == padding).all())
        if length <= context:
            return ids[:context]
        start = max(int((empty != padding).sum()) - 1, 0)  # A start token stays.
        return torch.cat([ids[:start], ids[length - context + start : length]])
