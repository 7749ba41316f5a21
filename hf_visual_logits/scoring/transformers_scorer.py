"""The scorer back end for transformers' CLIP, MetaCLIP 2, SigLIP and SigLIP 2."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoProcessor

from .hub import HubOptions
from .shared_prefix import SharedPrefixes, Tokens

_CLIPS = ("clip", "metaclip_2")  # A causal text tower, between a start token and an end token.
_SIGLIPS = ("siglip", "siglip2")  # SigLIP 2 has the first type at a fixed size, and the second with NaFlex.
_CLIP_TEXTS_PER_PASS = 64
_SIGLIP_TEXTS_PER_PASS = 16


class TransformersScorer:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> None:
        config = AutoConfig.from_pretrained(name, **hub)
        if config.model_type not in (*_CLIPS, *_SIGLIPS):
            raise ValueError(f"it is a {config.model_type} model, not CLIP or SigLIP")
        self.name = name
        self.model = AutoModel.from_pretrained(name, config=config, dtype=dtype, device_map=device, **hub).eval()
        self.logit_scale = float(self.model.logit_scale.detach().float().exp())
        self._processor = AutoProcessor.from_pretrained(name, **hub)
        self._is_clip = config.model_type in _CLIPS
        self._context = config.text_config.max_position_embeddings
        self._shared_prefixes = SharedPrefixes(self.model)

    @torch.no_grad()
    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        # NaFlex keeps each photo's shape, so its pixels come with a patch mask and the shapes.
        inputs = self._processor.image_processor(images=list(images), return_tensors="pt")
        return self.model.get_image_features(**inputs.to(self.model.device, self.model.dtype)).pooler_output

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        # Most scorers drop case, and SigLIP punctuation too, so many candidates become one text.
        rows = self._tokens(texts)
        distinct = list(dict.fromkeys(rows))
        size = _CLIP_TEXTS_PER_PASS if self._is_clip else _SIGLIP_TEXTS_PER_PASS
        embeddings = torch.cat([self._embed(distinct[at : at + size]) for at in range(0, len(distinct), size)])
        place = {row: index for index, row in enumerate(distinct)}
        return embeddings[[place[row] for row in rows]]

    def _tokens(self, texts: Sequence[str]) -> list[Tokens]:
        # SigLIP 2 was trained on lower case, but the tokenizer that comes with it keeps capitals.
        texts = [text if self._is_clip else text.lower() for text in texts]
        # Cut and padded here: the tokenizer's own options change its state, which threads share.
        rows = self._processor.tokenizer(texts, verbose=False, split_special_tokens=True).input_ids
        start = 1 if self._is_clip else 0  # The start token stays.
        return [(*ids[:start], *ids[start:][start - self._context :]) for ids in rows]

    def _embed(self, rows: list[Tokens]) -> Tensor:
        if self._is_clip:
            return self._shared_prefixes(rows)
        # SigLIP reads its last position, and was trained on full-length rows without an attention mask.
        pad = self._processor.tokenizer.pad_token_id
        ids = [[*row, *[pad] * (self._context - len(row))] for row in rows]
        return self.model.get_text_features(torch.tensor(ids, device=self.model.device)).pooler_output
