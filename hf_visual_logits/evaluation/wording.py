"""Metrics of the stories alone: how varied, how repetitive and how fluent they are."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..models.loading import load_language_model
from ..models.placement import choose_device
from ..models.tokens import context_length
from ..text.sentences import repeated_share
from ..text.written_forms import is_vist_form, to_prose, to_vist_form
from .intervals import Measure, of_means, of_sums

PERPLEXITY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def distinct(stories: Sequence[str]) -> dict[str, Measure]:
    """Distinct n-grams per 100 tokens. There is no interval, since any resample repeats stories."""
    tokens = [to_vist_form(story).split() for story in stories]
    total = max(sum(map(len, tokens)), 1)
    grams = {n: {tuple(row[at : at + n]) for row in tokens for at in range(len(row) - n + 1)} for n in (1, 2)}
    return {f"distinct{n}": Measure(100 * len(seen) / total) for n, seen in grams.items()}


def repeat(stories: Sequence[str]) -> dict[str, Measure]:
    """The share of a story's word pairs that it has used before. Marks count as words, as in VIST form."""
    return {"repeat": of_means([repeated_share(to_vist_form(story).split(), 2) for story in stories])}


def length(stories: Sequence[str]) -> dict[str, Measure]:
    return {"words": of_means([len(to_vist_form(story).split()) for story in stories])}


def perplexity(stories: Sequence[str]) -> dict[str, Measure]:
    """Per token over all stories, each in normal case and spacing."""
    prose = [to_prose(story) if is_vist_form(story) else " ".join(story.split()) for story in stories]
    return {"perplexity": of_sums([_surprise(text) for text in prose], lambda sums: np.exp(sums[:, 0] / sums[:, 1]))}


@torch.no_grad()
def _surprise(text: str) -> tuple[float, int]:
    """The negative log-likelihood of the tokens after the first, and their number."""
    model, tokenizer = _judge()
    ids = torch.tensor(tokenizer(text, verbose=False).input_ids[: context_length(model)], device=model.device)
    if len(ids) < 2:
        return 0.0, 0
    return float(cross_entropy(model(ids[None]).logits[0, :-1], ids[1:], reduction="sum")), len(ids) - 1


@cache
def _judge() -> tuple[Any, Any]:
    return load_language_model(PERPLEXITY_MODEL, dtype=torch.float32, device_map=choose_device())
