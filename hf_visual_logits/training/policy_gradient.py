"""The policy's side of the game: sampling stories, and the gradient that their rewards give."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from transformers import (
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from ..models.tokens import left_padded, room_after
from .collator import IGNORED


@dataclass
class RowSampler(LogitsProcessor):
    """Draws each row's token with that row's own generator, so that no story depends on its batch or its process."""

    randoms: Sequence[Random]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        totals = scores.float().softmax(-1).cumsum(-1)  # [rows, vocabulary]
        draws = totals.new_tensor([[1 - random.random()] for random in self.randoms]) * totals[:, -1:]
        return torch.full_like(scores, -torch.inf).scatter(1, torch.searchsorted(totals, draws), 0.0)


def sample_stories(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[str],
    randoms: Sequence[Random],
    max_new_tokens: int,
) -> list[list[int]]:
    """One story for each prompt, with its end token. Drawn from the model's own distribution, uncut."""
    end = tokenizer.eos_token_id
    inputs = {name: tensor.to(model.device) for name, tensor in left_padded(tokenizer, prompts, end).items()}
    length = inputs["input_ids"].shape[1]
    config = GenerationConfig(
        do_sample=False,  # RowSampler leaves one token to choose.
        num_beams=1,
        num_return_sequences=1,
        no_repeat_ngram_size=0,
        repetition_penalty=1.0,
        max_new_tokens=room_after(model, length, max_new_tokens),
        eos_token_id=end,
        pad_token_id=end,
        use_cache=True,
    )
    was_training = model.training
    sampler = LogitsProcessorList([RowSampler(randoms)])
    rows = model.eval().generate(**inputs, generation_config=config, logits_processor=sampler)[:, length:].tolist()
    model.train(was_training)
    return [row[: row.index(end) + 1] if end in row else row for row in rows]


def advantages(rewards: Tensor) -> Tensor:
    """For [prompts, samples]: each reward less the mean of its prompt's others, in units of the batch's spread."""
    baselines = (rewards.sum(1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
    gaps = rewards - baselines
    return (gaps / (gaps.square().mean().sqrt() + 1e-6)).flatten()


def policy_loss(logits: Tensor, labels: Tensor, advantage: Tensor, entropy_weight: float) -> tuple[Tensor, Tensor]:
    """-(A·log π + λ·H) and H, both per token, like the likelihood loss that it is mixed with."""
    sampled = labels[:, 1:] != IGNORED
    log_p = logits[:, :-1][sampled].float().log_softmax(-1)  # [tokens, vocabulary]
    chosen = log_p.gather(1, labels[:, 1:][sampled][:, None])[:, 0]
    entropy = -(log_p.exp() * log_p.clamp(min=torch.finfo(log_p.dtype).min)).sum(-1).mean()
    return -((advantage[:, None].expand_as(sampled)[sampled] * chosen).mean() + entropy_weight * entropy), entropy
