"""What a term is, and the one operation that adds all terms' amounts to all rows."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Protocol, runtime_checkable

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from .state import StoryState

# Tokens, and what is added to their log-probabilities: one amount for all, or one for each.
Bonus = tuple[Tensor | Sequence[int], Tensor | float]
# Settings that cannot act on a prompt, and why.
Idle = tuple[Sequence[str], str]

_MOST_DOUBT = 10.0  # nats. With more, a word that the photo bears out would be put where grammar has no room for it.


@runtime_checkable
class Term(Protocol):
    """Any function or object with this call can be given as `terms=[...]`."""

    def __call__(self, state: StoryState) -> Iterable[Bonus]:
        """Pairs of token ids and an amount, in nats. Below zero it is a cost. Amounts for the same token add up."""


class BuiltInTerm(BaseModel):
    """Its fields are settings of the same names. With their defaults it is off, and a step does not run it.

    A step runs the stages in turn. The first two are `Term`s, and the last is of `WeighingTerm`s.
    """

    model_config = ConfigDict(frozen=True)
    stage: ClassVar[Literal["wording", "photo_words", "weighing"]] = "wording"

    @property
    def is_on(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))

    @property
    def settings(self) -> list[str]:
        return list(type(self).model_fields)

    def idle(self, state: StoryState) -> Iterable[Idle]:
        """Asked once, as a text begins."""
        return ()


class CountingTerm(BuiltInTerm):
    """One that acts only while sentences are counted."""

    def idle(self, state: StoryState) -> Iterable[Idle]:
        if state.sentences_left is None:
            yield self.settings, "no sentences are counted; give sentences_per_image"


def shared_out(state: StoryState, tokens: Tensor, evidence: Tensor) -> Bonus:
    """The evidence decides among these tokens, and their probability together stays, so no text changes its form."""
    before, evidence = state.log_p[tokens].cpu(), (evidence - evidence.max()).clamp(min=-_MOST_DOUBT)
    return tokens, evidence + (before.logsumexp(0) - (before + evidence).logsumexp(0)).nan_to_num()


def add_bonuses(scores: Tensor, terms: Sequence[Sequence[Term]], states: Sequence[StoryState]) -> Tensor:
    """Adds to `scores` [rows, vocabulary] in place, and touches only the tokens that each state's terms name."""
    rows: list[list[Bonus]] = [[] for _ in range(len(scores))]
    for state, own_terms in zip(states, terms, strict=True):
        rows[state.row.index] = [bonus for term in own_terms for bonus in term(state)]
    shape = len(rows), max(sum(len(tokens) for tokens, _ in row) for row in rows)
    # In NumPy, whose calls on small arrays cost a third of torch's. A shorter row's padding adds 0 to token 0.
    places, amounts = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    for index, row in enumerate(rows):
        end = 0
        for tokens, amount in row:
            where = index, slice(end, end := end + len(tokens))
            places[where], amounts[where] = np.asarray(tokens), np.asarray(amount)
    return scores.scatter_add_(1, *(torch.from_numpy(part).to(scores.device) for part in (places, amounts)))
