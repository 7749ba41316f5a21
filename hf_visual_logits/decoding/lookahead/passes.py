"""Choosing the pass that a model and a length allow, and handing each row its part."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from ...models.tokens import context_length
from ..history import Tokens
from .cache_copies import CacheCopies
from .masked_pass import MaskedPass


class Ahead(NamedTuple):
    """One row, a token ahead. All of it is on the model's device."""

    before: Tensor  # [tokens, width]: the hidden states of the text
    hidden: Tensor  # [candidates, width]
    logits: Callable[[], Tensor]  # [candidates, vocabulary], of the token after each candidate


class Lookahead:
    """Runs the model on a cache of its own, never on the one that generate() holds."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._passes: tuple[MaskedPass, CacheCopies] | None = None

    def forget(self) -> None:
        self._passes = None

    @torch.no_grad()
    def __call__(self, texts: Sequence[Tokens], candidates: Sequence[Tokens]) -> list[Ahead | None]:
        """A text with no candidates is not run, but keeps its cache for a later step."""
        aheads: list[Ahead | None] = [None] * len(texts)
        if not (rows := [row for row, tokens in enumerate(candidates) if tokens]):
            return aheads
        if getattr(getattr(self._model, "active_peft_config", None), "is_prompt_learning", False):
            raise ValueError("the lookahead cannot see a prompt-tuning adapter; use preset='fast'")
        texts = [text[1 - context_length(self._model) :] for text in texts]  # Candidates take one more position.
        masked, copies = self._passes = self._passes or (MaskedPass(self._model), CacheCopies(self._model))
        run = masked if max(len(texts[row]) for row in rows) < masked.longest else copies
        states = run([texts[row] for row in rows], [candidates[row] for row in rows])
        masked.keep_for(texts)
        copies.keep_for(texts)
        # The output layer is a third of a small model's weights, so all rows go through it together.
        logits = cache(partial(self._logits, [hidden for _, hidden in states]))
        for at, (row, (before, hidden)) in enumerate(zip(rows, states, strict=True)):
            aheads[row] = Ahead(before, hidden, partial(lambda part: logits()[part], at))
        return aheads

    def _logits(self, hidden: list[Tensor]) -> Sequence[Tensor]:
        """Cohere scales the output layer's logits, Granite divides them and Gemma caps them."""
        config = self._model.config.get_text_config()
        scale, divisor, cap = (
            getattr(config, name, None) for name in ("logit_scale", "logits_scaling", "final_logit_softcapping")
        )
        logits = self._model.get_output_embeddings()(torch.cat(hidden)).float() * (scale or 1) / (divisor or 1)
        return (cap * (logits / cap).tanh() if cap else logits).split([len(part) for part in hidden])
