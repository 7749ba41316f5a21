"""Terms that add to the scores of any tokens, and the one operation that applies them to all rows."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

if TYPE_CHECKING:
    from .state import StoryState

# Tokens, and what is added to their log-probabilities: one amount for all, or one for each.
Bonus = tuple[Tensor | Sequence[int], Tensor | float]


@runtime_checkable
class Term(Protocol):
    """Any function or object with this call can be given as `terms=[...]`."""

    def __call__(self, state: "StoryState") -> Iterable[Bonus]:
        """Pairs of token ids and an amount, in nats. Below zero it is a cost. Amounts for the same token add up."""


def add_bonuses(scores: Tensor, terms: Sequence[Sequence[Term]], states: Sequence["StoryState"]) -> Tensor:
    """Adds to `scores` [rows, vocabulary] in place, and touches only the tokens that each state's terms name."""
    places, amounts = [], []  # in NumPy, whose calls on small arrays cost a third of torch's
    for state, own_terms in zip(states, terms, strict=True):
        for term in own_terms:
            for tokens, amount in term(state):
                places.append(np.asarray(tokens, np.int64) + state.row.index * scores.shape[1])
                amounts.append(np.full(len(places[-1]), np.asarray(amount), np.float32))
    if places:
        where, what = (torch.from_numpy(np.concatenate(parts)).to(scores.device) for parts in (places, amounts))
        scores.view(-1).scatter_add_(0, where, what)
    return scores
