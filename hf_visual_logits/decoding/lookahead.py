"""What the hidden state that each candidate would have tells of it: whether it repeats, and what it leads to."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad
from transformers import PreTrainedModel

from .cache_copies import CacheCopies
from .history import Tokens
from .masked_pass import MaskedPass, takes_a_mask
from .tokens import context_length


class Outlook(NamedTuple):
    """Both have one entry per candidate."""

    penalty: Tensor  # Eq 7 and 14: the largest cosine between its hidden state and those of the text
    promise: Tensor  # log E[exp(worth)] of the token after it


class Lookahead:
    """Runs the model on a cache of its own, never on the one that generate() holds."""

    def __init__(self, model: PreTrainedModel) -> None:
        if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
            raise ValueError("the lookahead cannot see a prompt-tuning adapter; set degeneration_penalty=0")
        self._longest = context_length(model) - 1  # Candidates take the position after the last.
        self._hidden_states = MaskedPass(model) if takes_a_mask(model) else CacheCopies(model)
        self._head, self._config = model.get_output_embeddings(), model.config.get_text_config()

    @torch.no_grad()
    def __call__(
        self, texts: Sequence[Tokens], candidates: Sequence[Tokens], worths: Sequence[Tensor | None]
    ) -> list[Outlook]:
        """`worths` has, for each text, what every token would be worth after a candidate, or None for nothing."""
        states = self._hidden_states([text[-self._longest :] for text in texts], candidates)
        promises = self._promises([hidden for _, hidden in states], worths)
        return [Outlook(_penalty(*state), promise) for state, promise in zip(states, promises, strict=True)]

    def _promises(self, hidden: Sequence[Tensor], worths: Sequence[Tensor | None]) -> list[Tensor]:
        """The output layer is a third of a small model's weights, so all rows go through it together."""
        promises = [torch.zeros(len(states)) for states in hidden]
        if asked := {row: worth for row, worth in enumerate(worths) if worth is not None}:
            logits = self._logits(torch.cat([hidden[row] for row in asked])).split([len(hidden[row]) for row in asked])
            for (row, worth), of_row in zip(asked.items(), logits, strict=True):
                promises[row] = _promise(of_row, worth)
        return promises

    def _logits(self, hidden: Tensor) -> Tensor:
        """Cohere scales the output layer's logits, Granite divides them and Gemma caps them."""
        scale, divisor, cap = (
            getattr(self._config, name, None) for name in ("logit_scale", "logits_scaling", "final_logit_softcapping")
        )
        logits = self._head(hidden).float() * (scale or 1) / (divisor or 1)
        return cap * (logits / cap).tanh() if cap else logits


def _penalty(before: Tensor, hidden: Tensor) -> Tensor:
    return (normalize(hidden.float(), dim=-1) @ normalize(before.float(), dim=-1).T).amax(-1).cpu()


def _promise(logits: Tensor, worth: Tensor) -> Tensor:
    worth = pad(worth, (0, logits.shape[1] - len(worth))).to(logits.device)
    return (logits.log_softmax(-1) + worth).logsumexp(-1).cpu()
