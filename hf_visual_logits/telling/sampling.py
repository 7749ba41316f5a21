"""Sampling in which a seed gives the same story in any batch, thread or process."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList, TemperatureLogitsWarper, TopPLogitsWarper


class SeededSampling(LogitsProcessor):
    """Draws each row's token with a random number of the row's own, and leaves greedy search no other."""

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
