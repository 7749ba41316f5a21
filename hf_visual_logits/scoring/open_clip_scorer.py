"""The scorer back end for open_clip."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import open_clip
import torch
from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import EntryNotFoundError
from PIL import Image
from torch import Tensor

from ..models.hub import HubOptions

_TEXTS_PER_PASS = 16
_CONFIG_AND_TOKENIZER = ["*.json", "*.txt", "*.model", "*.tiktoken"]


class OpenClipScorer:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> None:
        architecture, weights = _source(name, hub)
        # open_clip only warns when weights were trained with another activation than the architecture's.
        quick_gelu = bool(weights) and open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu", False)
        # Unlike create_model, this refuses to fall back on random weights.
        model, self._transform = open_clip.create_model_from_pretrained(
            architecture, weights, force_quick_gelu=quick_gelu, cache_dir=hub.get("cache_dir")
        )
        if not all(hasattr(model, part) for part in ("encode_image", "encode_text", "logit_scale")):
            raise ValueError(f"it is a {type(model).__name__} model, which does not compare photos with texts")
        self.name = name
        self.logit_scale = float(model.logit_scale.detach().exp())
        self.model = model.to(device, dtype).eval()
        self._device, self._dtype = device, dtype
        self._tokenizer = open_clip.get_tokenizer(architecture, cache_dir=hub.get("cache_dir"))
        self._tokenizer_lock = Lock()
        # Where a row holds its text. Around it are start, end, class or padding tokens, which differ by tower.
        first = self._tokenizer(["a"])[0].tolist().index(self._tokenizer.encode("a")[0])
        self._room = self._tokenizer.context_length - len(self._tokenizer.encode("", add_special_tokens=True))
        self._text_places = slice(first, first + self._room)

    @torch.no_grad()
    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        pixels = torch.stack([self._transform(image) for image in images])
        return self.model.encode_image(pixels.to(self._device, self._dtype))

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        distinct, place = self._tokens(texts).unique(dim=0, return_inverse=True)
        parts = [self.model.encode_text(part.to(self._device)) for part in distinct.split(_TEXTS_PER_PASS)]
        return torch.cat(parts)[place]

    def _tokens(self, texts: Sequence[str]) -> Tensor:
        """open_clip's own rows, except that a text that is too long keeps its end, where the candidate is."""
        with self._tokenizer_lock:
            rows: Tensor = self._tokenizer(list(texts))
            for row, ids in zip(rows, map(self._tokenizer.encode, texts), strict=True):
                if len(ids) > self._room:
                    row[self._text_places] = torch.tensor(ids[-self._room :])
        return rows


def _source(name: str, hub: HubOptions) -> tuple[str, str | None]:
    """The name and the weights as open_clip takes them. Of the Hub's options, it knows only `cache_dir`."""
    kind, _, rest = name.partition(":")
    restricted = bool(hub.get("revision") or hub.get("local_files_only"))
    if kind == "hf-hub" and (restricted or hub.get("token") is not None):
        return f"local-dir:{_download(rest, hub)}", None
    if kind != "open_clip":
        return name, None
    architecture, _, weights = rest.partition("/")
    if not weights:
        raise ValueError("it names no weights; write it as open_clip:ViT-B-32/openai")
    if restricted and not Path(weights).is_file():
        raise ValueError("for `revision` or `local_files_only`, name its repository, as hf-hub:OWNER/MODEL")
    return architecture, weights


def _download(repository: str, hub: HubOptions) -> str:
    """A folder with one copy of the weights. Most repositories hold several, in different formats."""
    try:
        hf_hub_download(repository, "open_clip_model.safetensors", **hub)
    except EntryNotFoundError:
        hf_hub_download(repository, "open_clip_pytorch_model.bin", **hub)
    return snapshot_download(repository, allow_patterns=_CONFIG_AND_TOKENIZER, **hub)
