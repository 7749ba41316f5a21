"""Narrowing each row down to a few candidates, about which the costlier terms then gather evidence."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from .lookahead.passes import Ahead
from .rules import Candidates, Rule
from .state import StoryState

_FEW_CANDIDATES = 8


class WeighingTerm(Protocol):
    def looks_ahead(self, state: StoryState) -> bool:
        """Whether it needs the candidates' hidden states at this step, which cost a pass of the model."""

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        """The candidates with what this term has found out."""


def shortlist(
    log_p: Tensor, shaped: Tensor, rivals: Tensor, shared: list[int], states: Sequence[StoryState], count: int | None
) -> list[Candidates]:
    """Each row's best tokens by `shaped` and, in the rows `shared`, by `rivals` in turn. Only they leave the device."""
    count = min(count or _FEW_CANDIDATES, shaped.shape[1])
    tops = shaped.topk(count).indices.repeat_interleave(2, dim=1)
    tops[shared, 1::2] = rivals[shared].topk(count).indices
    tokens, prior, scores = (part.cpu() for part in (tops, log_p.gather(1, tops), shaped.gather(1, tops)))
    shortlists = []
    for row in (state.row.index for state in states):
        distinct = list({token: at for at, token in enumerate(tokens[row].tolist())}.values())[:count]
        kept = [at for at in distinct if scores[row, at] > -torch.inf]  # A banned token is never a candidate.
        bonus, nothing = scores[row, kept] - prior[row, kept], torch.zeros(len(kept))
        shortlists.append(Candidates(tokens[row, kept], prior[row, kept], bonus, nothing, nothing, 0.0, 0.0))
    return shortlists


def combine(candidates: Candidates, rule: Rule) -> Tensor:
    scores = rule(candidates)
    if scores.shape != candidates.tokens.shape or scores.isnan().any():
        raise ValueError("rule must return one log-score, not NaN, for each candidate")
    return scores.float()


def keep_candidates(scores: Tensor, kept: Sequence[tuple[int, Tensor, Tensor]]) -> None:
    """Leaves each of these rows of `scores` with these tokens alone, at these scores."""
    if kept:
        rows, tokens, values = zip(*kept, strict=True)
        places = torch.cat([each + row * scores.shape[1] for row, each in zip(rows, tokens, strict=True)])
        scores[list(rows)] = -torch.inf
        scores.view(-1)[places.to(scores.device)] = torch.cat(values).to(scores.device)
