"""Sparing `generate()` two costs that on a CPU rival writing: reading a prompt for each row, and copying its cache."""

import re
import sys
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer, PreTrainedModel

from ..models.loading import cache_argument
from ..text.prefixes import shared_length

_ABOUT_THE_CACHE = re.compile("cache|past_key_values|generation_config")
_ROOM = 64  # tokens


def may_pass_cache(model: PreTrainedModel, options: dict[str, Any]) -> bool:
    """Not where a cache has been chosen, nor for a recurrent state, which may not go on as if it had never stopped."""
    chosen = [*options, *model.generation_config.to_diff_dict().keys() - {"use_cache"}]
    uses_one = cache_argument(model) and model.generation_config.use_cache is not False
    is_free = uses_one and not any(map(_ABOUT_THE_CACHE.search, chosen))
    return bool(is_free) and all(isinstance(layer, DynamicLayer) for layer in DynamicCache(config=model.config).layers)


def prompt_cache(model: PreTrainedModel, ids: Tensor, mask: Tensor, beams: int, **greedy: Any) -> dict[str, Any]:
    """The cache, by its keyword, of all but the prompts' last tokens, once for each beam."""

    def read(ids: Tensor, mask: Tensor, **past: Any) -> dict[str, Any]:
        options = {**greedy, **past, "max_new_tokens": 1, "return_dict_in_generate": True}
        output = model.generate(ids, attention_mask=mask, **options)
        return {cache_argument(model): part for part in output.values() if type(part) is DynamicCache}

    paddings, past = mask.argmax(1).tolist(), {}
    prompts = [row[padding:] for row, padding in zip(ids.tolist(), paddings, strict=True)]
    shortest, window = min(map(len, prompts)), getattr(model.config.get_text_config(), "sliding_window", None)
    shared = min(shared_length(*prompts), shortest - 2, (window or sys.maxsize) - 1)
    if len(prompts) > 1 and 2 * shared > shortest:  # as with worked examples
        past = read(start := ids.new_tensor([prompts[0][:shared]]), torch.ones_like(start))
        # Each row's start lies after its padding. What is rolled round into the padding is masked.
        for layer in (layer for cache in past.values() for layer in cache.layers):
            layer.keys = torch.cat([layer.keys.roll(padding, -2) for padding in paddings])
            layer.values = torch.cat([layer.values.roll(padding, -2) for padding in paddings])
    if shortest > 1:
        for cache in (past := read(ids[:, :-1], mask[:, :-1], **past)).values():
            cache.reorder_cache(torch.arange(len(ids), device=ids.device).repeat_interleave(beams))
            make_roomy(cache)
    return past


class RoomyLayer(DynamicLayer):
    """`keys` and `values` [rows, heads, tokens, width] are the starts of longer tensors."""

    def __init__(self, earlier: DynamicLayer) -> None:
        """Beams may swap only with rows that have the same `earlier` states, so those are never moved."""
        super().__init__()
        self._settled = earlier.get_seq_length()
        self._stores: list[Tensor] = []
        self._authors: list[list[int]] = [[] for _ in earlier.keys]  # for each row, which row wrote each later token
        self.update(earlier.keys, earlier.values)

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
        start, states = self.get_seq_length(), (key_states, value_states)
        end = start + key_states.shape[2]
        if not self._stores or end > self._stores[0].shape[2]:
            old = self._stores
            self._stores = [new.new_empty(*new.shape[:2], end + _ROOM, new.shape[3]) for new in states]
            for store, kept in zip(self._stores, old, strict=False):
                store[:, :, :start] = kept[:, :, :start]
        for store, new in zip(self._stores, states, strict=True):
            store[:, :, start:end] = new
        self.keys, self.values = (store[:, :, :end] for store in self._stores)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: Tensor) -> None:
        """Beams have most of their past in common, and only the rest is moved."""
        sources, written = beam_idx.tolist(), self.get_seq_length() - self._settled
        authors = [(earlier + [row] * written)[:written] for row, earlier in enumerate(self._authors)]
        self._authors = [authors[source] for source in sources]
        start = self._settled + min(map(shared_length, authors, self._authors))
        for store in self._stores:
            differing = store[:, :, start : self.get_seq_length()]
            differing.copy_(differing.index_select(0, beam_idx.to(store.device)))


def make_roomy(cache: DynamicCache) -> None:
    """Layers with a sliding window stay as they are."""
    for index, layer in enumerate(cache.layers):
        if type(layer) is DynamicLayer and layer.get_seq_length():
            cache.layers[index] = RoomyLayer(layer)
