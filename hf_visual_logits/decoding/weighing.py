"""Narrowing each row down to a few candidates, for the costlier terms to weigh, and the record of what they found."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from ..formats.steps import Candidate, Step
from ..models.tokens import stem_of
from ..scoring.word_list import words_in
from .lookahead.passes import Ahead
from .rules import Candidates, Rule, photo_weights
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


def describe(weighed: Candidates, scores: Tensor, state: StoryState) -> Step:
    """The step at which these candidates got these scores."""
    photo_scores = dict(zip(weighed.asked, weighed.log_q[list(weighed.asked)].softmax(0).tolist(), strict=True))
    tokens, sources = weighed.tokens.tolist(), _sources(weighed, state)
    candidates = tuple(
        Candidate(
            token=tokens[at],
            text=state.table.pieces[tokens[at]],
            probability=float(weighed.log_p[at].exp()),
            bonus=float(weighed.bonus[at]),
            photo_score=photo_scores.get(at),
            penalty=float(weighed.penalty[at]) if weighed.degeneration_penalty else None,
            score=float(scores[at]),
            source=sources[at],
        )
        for at in scores.argsort(descending=True).tolist()
    )
    weights = photo_weights(state.photo, len(state.album), state.settings.sigma)
    return Step(photo=state.photo, weights=tuple(weights.tolist()), candidates=candidates)


def _sources(weighed: Candidates, state: StoryState) -> list[int | None]:
    album, tokens = state.album, weighed.tokens.tolist()
    if state.prompt.holds == "scenes":  # the photo whose scene has the word, the current one before any other
        stems = [{stem_of(f" {word}") for word in words_in(str(scene))} - {""} for scene in album.scenes]
        order = [state.photo, *range(len(album))]
        return [next((at for at in order if stem_of(state.table.pieces[t]) in stems[at]), None) for t in tokens]
    if state.words:
        return [state.words.source(token, state.photo) for token in tokens]
    if weighed.matches is None or len(weighed.matches) < len(tokens) or state.settings.merge_photos:
        return [None] * len(tokens)
    gain, photo = (weighed.matches - weighed.matches.median(0).values).max(1)  # over the usual candidate
    return [int(where) if much > 2 else None for much, where in zip(gain, photo, strict=True)]
