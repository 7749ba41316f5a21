"""Scorers that transformers loads. A causal text tower computes what its texts share only once."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, isqrt
from typing import Any

import torch
from PIL import Image
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel

from ..models.hub import HubOptions, model_file
from ..text.prefixes import shared_length

_CLIPS = ("clip", "metaclip_2")  # A causal text tower, between a start token and an end token.
_SIGLIPS = ("siglip", "siglip2")  # SigLIP 2 has the first type at a fixed size, and the second with NaFlex.
_CLIP_TEXTS_PER_PASS = 64
_SIGLIP_TEXTS_PER_PASS = 16
_REGIONS_A_SIDE = 7

Tokens = tuple[int, ...]


class TransformersScorer:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> None:
        config = AutoConfig.from_pretrained(name, **hub)
        if config.model_type not in (*_CLIPS, *_SIGLIPS):
            raise ValueError(f"it is a {config.model_type} model, not CLIP or SigLIP")
        self.name = name
        self.model = AutoModel.from_pretrained(name, config=config, dtype=dtype, device_map=device, **hub).eval()
        self.logit_scale = float(self.model.logit_scale.detach().float().exp())
        self._pixels = AutoImageProcessor.from_pretrained(name, **hub)
        self._encode, self._pad = _load_tokenizer(name, config, hub)
        self._is_clip = config.model_type in _CLIPS
        self._context = config.text_config.max_position_embeddings
        self._shared_prefixes = SharedPrefixes(self.model)

    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        return self._look_at(images)[0].pooler_output

    @torch.no_grad()
    def embed_views(self, images: Sequence[Image.Image]) -> list[Tensor]:
        """SigLIP pools its patches with a head, which can as well pool those of one region. CLIP has no such head."""
        output, grids = self._look_at(images)
        if self._is_clip:
            return list(output.pooler_output[:, None])
        head, photos = self.model.vision_model.head, zip(output.pooler_output, output.last_hidden_state, strict=True)
        return [
            torch.cat([whole[None], head(_regions(patches, *grid))])
            for (whole, patches), grid in zip(photos, grids, strict=True)
        ]

    @torch.no_grad()
    def _look_at(self, images: Sequence[Image.Image]) -> tuple[Any, list[list[int]]]:
        """The image tower's output, and each photo's rows and columns of patches."""
        # NaFlex keeps each photo's shape, so its pixels come with a patch mask and the shapes.
        inputs = self._pixels(images=list(images), return_tensors="pt")
        output = self.model.get_image_features(**inputs.to(self.model.device, self.model.dtype))
        square = [[isqrt(output.last_hidden_state.shape[1])] * 2] * len(images)
        return output, inputs["spatial_shapes"].tolist() if "spatial_shapes" in inputs else square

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
        rows = self._encode(texts)
        start = 1 if self._is_clip else 0  # The start token stays.
        return [(*ids[:start], *ids[start:][start - self._context :]) for ids in rows]

    def _embed(self, rows: list[Tokens]) -> Tensor:
        if self._is_clip:
            return self._shared_prefixes(rows)
        # SigLIP reads its last position, and was trained on full-length rows without an attention mask.
        ids = [[*row, *[self._pad] * (self._context - len(row))] for row in rows]
        return self.model.get_text_features(torch.tensor(ids, device=self.model.device)).pooler_output


def _load_tokenizer(
    name: str, config: PreTrainedConfig, hub: HubOptions
) -> tuple[Callable[[list[str]], list[list[int]]], int]:
    """A function from texts to their tokens, and the token to pad with."""
    # transformers takes seconds to build SigLIP 2's 256,000 tokens from JSON. This is the file that they came from.
    if config.model_type in _SIGLIPS and (file := model_file(name, "tokenizer.model", **hub)):
        pieces = SentencePieceProcessor(model_proto=file.read_bytes())
        if len(pieces) == config.text_config.vocab_size:  # No token has been added.
            return partial(pieces.encode, add_eos=True, num_threads=1), pieces.pad_id()
    tokenizer = AutoTokenizer.from_pretrained(name, **hub)
    return lambda texts: tokenizer(texts, verbose=False, split_special_tokens=True).input_ids, tokenizer.pad_token_id


def _regions(patches: Tensor, rows: int, columns: int) -> Tensor:
    """[regions, patches, width]: windows of one size, evenly spread over the grid."""

    def windows(length: int) -> Tensor:
        size = ceil(length / _REGIONS_A_SIDE)
        starts = torch.linspace(0, length - size, min(length, _REGIONS_A_SIDE)).round().long()
        return starts[:, None] + torch.arange(size)

    places = columns * windows(rows)[:, None, :, None] + windows(columns)[None, :, None, :]
    return patches[places.flatten(2).flatten(0, 1)]


class SharedPrefixes:
    """Equal to `get_text_features`. What all texts of a call begin with is kept, since the next step's do too."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        # The tokens, and each layer's keys and values. Threads share it, so it is only ever replaced whole.
        self._kept: tuple[Tokens, list[Tensor]] = (), []

    def __call__(self, rows: Sequence[Tokens]) -> Tensor:
        (known, past), tower = self._kept, self._model.text_model
        shared = rows[0][: shared_length(*(row[:-1] for row in rows))]
        skipped = shared_length(known, shared)
        tokens, depths, visible, ends = (part.to(self._model.device) for part in _trie([row[skipped:] for row in rows]))
        visible = pad(visible, (skipped, 0), value=True)

        # The tower's own forward has no cache, and refuses more tokens than it has positions.
        hidden = tower.embeddings.token_embedding(tokens) + tower.embeddings.position_embedding(skipped + depths)
        kept, layers = [], tower.encoder.layers
        for at, layer in enumerate(layers):
            asking = ends if layer is layers[-1] else slice(None)
            hidden, keys_values = _through(
                layer, hidden, [past[at][:, :, :skipped]] if skipped else [], visible, asking
            )
            kept.append(keys_values[:, :, : len(shared)])
        self._kept = shared, kept
        return self._model.text_projection(tower.final_layer_norm(hidden))


def _trie(rows: Sequence[Tokens]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each node's token and depth, which nodes it sees, and each row's last node. The first row's nodes come first."""
    nodes: dict[Tokens, int] = {}
    paths = [[nodes.setdefault(row[: end + 1], len(nodes)) for end in range(len(row))] for row in rows]
    on_path = torch.zeros(len(rows), len(nodes))
    on_path[[at for at, path in enumerate(paths) for _ in path], [node for path in paths for node in path]] = 1
    visible = (on_path.T @ on_path).tril() > 0  # A node is numbered after its ancestors.
    tokens, depths = torch.tensor([(node[-1], len(node) - 1) for node in nodes]).T
    return tokens, depths, visible, torch.tensor([path[-1] for path in paths])


def _through(
    layer: Any, hidden: Tensor, past: list[Tensor], visible: Tensor, asking: Tensor | slice
) -> tuple[Tensor, Tensor]:
    """The layer's output for the nodes `asking`, and all keys and values as [2, heads, nodes, width]."""
    attention, normed = layer.self_attn, layer.layer_norm1(hidden)

    def by_head(states: Tensor) -> Tensor:
        return states.unflatten(-1, (attention.num_heads, -1)).transpose(-2, -3)

    keys_values = torch.cat([*past, by_head(torch.stack([attention.k_proj(normed), attention.v_proj(normed)]))], 2)
    queries = by_head(attention.q_proj(normed[None, asking]))
    attended = scaled_dot_product_attention(queries, keys_values[:1], keys_values[1:], visible[asking])
    hidden = hidden[asking] + attention.out_proj(attended[0].transpose(0, 1).flatten(1))
    return hidden + layer.mlp(layer.layer_norm2(hidden)), keys_values
