"""Reading once what `generate()` would read for each row, which on a CPU can take as long as writing the story."""

import re
import sys
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer, PreTrainedModel

from ..data.prefixes import shared_length
from ..decoding.language_model import cache_argument
from .roomy_cache import make_roomy

_ABOUT_THE_CACHE = re.compile("cache|past_key_values|generation_config")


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
