"""The degeneration penalty (Eq 7 and 14), from the hidden state that each candidate would have."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .cache_copies import CacheCopies
from .history import Tokens
from .masked_pass import MaskedPass, takes_a_mask
from .tokens import context_length


class Lookahead:
    """Runs the model on a cache of its own, never on the one that generate() holds."""

    def __init__(self, model: PreTrainedModel) -> None:
        if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
            raise ValueError("the lookahead cannot see a prompt-tuning adapter; set degeneration_penalty=0")
        self._longest = context_length(model) - 1  # Candidates take the position after the last.
        self._hidden_states = MaskedPass(model) if takes_a_mask(model) else CacheCopies(model)

    @torch.no_grad()
    def penalties(self, texts: Sequence[Tokens], candidates: Sequence[Tokens]) -> list[Tensor]:
        """For each text's candidates, the largest cosine between their hidden states and those of the text."""
        states = self._hidden_states([text[-self._longest :] for text in texts], candidates)
        return [(of_candidates @ of_text.T).amax(-1).cpu() for of_text, of_candidates in states]
