"""Sampling in which a seed gives the same story in any batch, thread or process."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor
from transformers import (
    LogitsProcessor,
    LogitsProcessorList,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)


class SeededSampling(LogitsProcessor):
    """Adds Gumbel noise, after which greedy search draws from the softmax. Each row has noise of its own."""

    def __init__(
        self, seeds: Sequence[str], temperature: float = 0.8, top_k: int | None = 8, top_p: float | None = None
    ) -> None:
        self._seeds = seeds
        self._prompt_length: int | None = None
        self._warp = LogitsProcessorList([TemperatureLogitsWarper(float(temperature))])
        if top_k:
            self._warp.append(TopKLogitsWarper(top_k))
        if top_p:
            self._warp.append(TopPLogitsWarper(top_p))

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self._prompt_length = self._prompt_length or input_ids.shape[1]
        step = input_ids.shape[1] - self._prompt_length
        draws = torch.empty(scores.shape)
        for row, seed in zip(draws.chunk(len(self._seeds)), self._seeds, strict=True):
            row.exponential_(generator=torch.Generator().manual_seed(Random(f"{seed} {step}").getrandbits(63)))
        return self._warp(input_ids, scores) - draws.clamp(min=1e-20).log().to(scores.device)
