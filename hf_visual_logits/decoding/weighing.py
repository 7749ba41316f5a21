"""Narrowing each row down to a few candidates, about which the costlier terms then gather evidence."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from .lookahead.passes import Ahead
from .rules import Candidates
from .settings import Settings
from .state import StoryState

_FEW_CANDIDATES = 8


class WeighingTerm(Protocol):
    def looks_ahead(self, state: StoryState) -> bool:
        """Whether it needs the candidates' hidden states at this step, which cost a pass of the model."""

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        """The candidates with what this term has found out."""


def shortlist(
    log_p: Tensor, shaped: Tensor, rivals: Tensor, shared: list[int], states: Sequence[StoryState], settings: Settings
) -> list[Candidates]:
    """Each row's best tokens by `shaped` and, in the rows `shared`, by `rivals` in turn. Only they leave the device."""
    count = min(settings.num_candidates or _FEW_CANDIDATES, shaped.shape[1])
    tops = shaped.topk(count).indices.repeat_interleave(2, dim=1)
    tops[shared, 1::2] = rivals[shared].topk(count).indices
    tokens, prior, scores = (part.cpu() for part in (tops, log_p.gather(1, tops), shaped.gather(1, tops)))
    shortlists = []
    for row in (state.row.index for state in states):
        distinct = list({token: at for at, token in enumerate(tokens[row].tolist())}.values())[:count]
        kept = [at for at in distinct if scores[row, at] > -torch.inf]  # A banned token is never a candidate.
        bonus, nothing = scores[row, kept] - prior[row, kept], torch.zeros(len(kept))
        weights = settings.strength, settings.degeneration_penalty
        shortlists.append(Candidates(tokens[row, kept], prior[row, kept], bonus, nothing, nothing, *weights))
    return shortlists


def combine(candidates: Candidates, settings: Settings) -> Tensor:
    scores = settings.rule(candidates)
    if scores.shape != candidates.tokens.shape or scores.isnan().any():
        raise ValueError("rule must return one log-score, not NaN, for each candidate")
    return scores.float()


def keep_candidates(
    scores: Tensor, states: Sequence[StoryState], shortlists: Sequence[Candidates], combined: Sequence[Tensor]
) -> None:
    """Leaves these stories' rows of `scores` with their candidates alone."""
    rows = torch.tensor([state.row.index for state in states])
    places = rows.repeat_interleave(torch.tensor([len(each) for each in combined]))
    tokens, values = torch.cat([candidates.tokens for candidates in shortlists]), torch.cat(list(combined))
    scores.index_fill_(0, rows.to(scores.device), -torch.inf)
    scores[places.to(scores.device), tokens.to(scores.device)] = values.to(scores.device)
