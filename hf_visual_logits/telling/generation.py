"""One call of `generate()` with a planner, in which only the user's own options count."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import (
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    TemperatureLogitsWarper,
    TopPLogitsWarper,
)

from ..models.tokens import input_device, left_padded, room_after
from .caches import may_pass_cache, prompt_cache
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
    if may_pass_cache(model, options):
        greedy = {**_undoing(model), "pad_token_id": pad}
        options |= prompt_cache(model, inputs["input_ids"], inputs["attention_mask"], beams, **greedy)
    rows = model.generate(**inputs, logits_processor=processors, **options)
    if agreed:
        agreed.finish(rows[0])
    return rows.tolist(), length


def _undoing(model: PreTrainedModel) -> dict[str, Any]:
    """Whatever `generate()` is not told, it takes from the checkpoint's config, so each such value is overruled."""
    leaks = model.generation_config.to_diff_dict().keys() & GenerationConfig().to_dict().keys()
    return {name: _NEUTRAL.get(name) for name in leaks if not _HARMLESS.match(name)}


class SeededSampling(LogitsProcessor):
    """Sampling in which a seed gives the same story in any batch, thread or process.

    It draws each row's token with a random number of the row's own, and leaves greedy search no other.
    """

    def __init__(
        self, seeds: Sequence[str], temperature: float = 0.8, top_k: int | None = 8, top_p: float | None = None
    ) -> None:
        self._seeds, self._top_k = seeds, top_k
        self._prompt_length: int | None = None
        self._warp = LogitsProcessorList([TemperatureLogitsWarper(float(temperature))])
        if top_p:
            self._warp.append(TopPLogitsWarper(top_p))

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self._prompt_length = self._prompt_length or input_ids.shape[1]
        step, beams = input_ids.shape[1] - self._prompt_length, len(scores) // len(self._seeds)
        draws = [[Random(f"{seed} {step} {beam}").random()] for seed in self._seeds for beam in range(beams)]
        best, tokens = scores.topk(min(self._top_k or scores.shape[1], scores.shape[1]))
        shares = self._warp(input_ids, best).softmax(-1, dtype=torch.float32).cumsum(-1)
        drawn = (shares < shares.new_tensor(draws) * shares[:, -1:]).sum(-1, keepdim=True)
        return torch.full_like(scores, -torch.inf).scatter_(1, tokens.gather(1, drawn), best.gather(1, drawn))
