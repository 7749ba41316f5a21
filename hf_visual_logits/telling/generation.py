"""One call of `generate()` with a planner, in which only the user's own options count."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicCache, DynamicLayer, GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..decoding.language_model import cache_argument
from ..decoding.tokens import input_device
from ..decoding.writing import left_padded, room_after
from .sampling import SeededSampling
from .streaming import AgreedTokens

# What `generate()` takes for an option that no one has set, where that is not None.
_NEUTRAL = {
    "do_sample": False,
    "num_beams": 1,
    "num_beam_groups": 1,
    "num_return_sequences": 1,
    "length_penalty": 1.0,
    "early_stopping": False,
    "top_k": 50,
    "max_length": None,
}
# The parts of a checkpoint's generation config that change no story.
_HARMLESS = re.compile(r"(bos|eos|pad|cache|transformers)?_|use_cache|(disable_)?compile|num_assistant_")
_ABOUT_THE_CACHE = re.compile("cache|past_key_values|generation_config")


def generate(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[str | list[int]],
    processors: Sequence[Any],
    *,
    end_ids: list[int],
    budget: int,
    seed: int | None = None,
    options: dict[str, Any],
) -> tuple[list[list[int]], int]:
    """The rows of the output, and where their new tokens begin. `options` are the user's, for `generate()`."""
    options = {**options, "return_dict_in_generate": False, "eos_token_id": end_ids or None}
    pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    inputs = {name: part.to(input_device(model)) for name, part in left_padded(tokenizer, prompts, pad or 0).items()}
    length = inputs["input_ids"].shape[1]

    processors = [*(options.pop("logits_processor", None) or ()), *processors]
    if seed is not None:
        sampling = {name: options.pop(name) for name in ("temperature", "top_k", "top_p") if name in options}
        processors.append(SeededSampling([f"{seed} {prompt}" for prompt in prompts], **sampling))
        options["do_sample"] = False
    if options.get("stop_strings"):
        options.setdefault("tokenizer", tokenizer)
    if "max_length" not in options:
        options["max_new_tokens"] = room_after(model, length, options.get("max_new_tokens") or budget)
    options = {"pad_token_id": pad, **_undoing(model), **options}
    agreed, beams = None, options.get("num_beams") or 1
    if options.get("streamer") and beams > 1:  # `generate()` refuses the two together.
        processors.append(agreed := AgreedTokens(options.pop("streamer"), end_ids))
    if beams > 1 and inputs["attention_mask"].sum(1).min() > 1 and _has_plain_cache(model, options):
        options |= _prompts_read_once(model, inputs, beams, options["pad_token_id"])
    rows = model.generate(**inputs, logits_processor=processors, **options)
    if agreed:
        agreed.finish(rows[0])
    return rows.tolist(), length


def _has_plain_cache(model: PreTrainedModel, options: dict[str, Any]) -> bool:
    chosen = [*options, *model.generation_config.to_diff_dict().keys() - {"use_cache"}]
    return bool(cache_argument(model)) and not any(map(_ABOUT_THE_CACHE.search, chosen))


def _prompts_read_once(model: PreTrainedModel, inputs: dict[str, Tensor], beams: int, pad: int) -> dict[str, Cache]:
    """`generate()` reads a prompt once for each beam, which on a CPU can take as long as writing the story."""
    but_last = {name: part[:, :-1] for name, part in inputs.items()}
    options = {**_undoing(model), "max_new_tokens": 1, "pad_token_id": pad, "return_dict_in_generate": True}
    output = model.generate(**but_last, **options)
    cache: Any = next((part for part in output.values() if isinstance(part, Cache)), None)  # Its name goes by version.
    if type(cache) is not DynamicCache or not all(isinstance(layer, DynamicLayer) for layer in cache.layers):
        return {}  # A recurrent state does not always go on as if it had not been stopped.
    cache.reorder_cache(torch.arange(len(inputs["input_ids"]), device=input_device(model)).repeat_interleave(beams))
    return {cache_argument(model): cache}


def _undoing(model: PreTrainedModel) -> dict[str, Any]:
    """Whatever `generate()` is not told, it takes from the checkpoint's config, so each such value is overruled."""
    leaks = model.generation_config.to_diff_dict().keys() & GenerationConfig().to_dict().keys()
    return {name: _NEUTRAL.get(name) for name in leaks if not _HARMLESS.match(name)}
