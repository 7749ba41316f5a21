"""What the planner weighed at each step, kept only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from .rules import Candidates


@dataclass(frozen=True)
class Candidate:
    token: int
    text: str
    probability: float  # under the language model
    bonus: float
    photo_score: float | None  # None where the scorer was not asked
    penalty: float | None  # None where β is 0
    score: float
    source: int | None  # the photo that speaks for this word, if one does


@dataclass(frozen=True)
class Step:
    """One token of a story. `candidates` has the best first, and is empty where nothing was weighed."""

    token: int = -1
    text: str = ""
    photo: int | None = None
    weights: tuple[float, ...] = ()
    candidates: tuple[Candidate, ...] = ()

    @property
    def chosen(self) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.token == self.token), None)

    def after_photos(self, count: int) -> "Step":
        """The same step in an album that has `count` more photos at its start."""
        if self.photo is None or not count:
            return self
        moved = tuple(c if c.source is None else replace(c, source=c.source + count) for c in self.candidates)
        return replace(self, photo=self.photo + count, weights=(0.0,) * count + self.weights, candidates=moved)


def describe(
    weighed: Candidates, scores: Tensor, asked: Tensor, pieces: Sequence[str], sources: Sequence[int | None]
) -> tuple[Candidate, ...]:
    photo_scores = dict(zip(asked.tolist(), weighed.log_q[asked].softmax(0).tolist(), strict=True))
    return tuple(
        Candidate(
            token=int(weighed.tokens[at]),
            text=pieces[int(weighed.tokens[at])],
            probability=float(weighed.log_p[at].exp()),
            bonus=float(weighed.bonus[at]),
            photo_score=photo_scores.get(at),
            penalty=float(weighed.penalty[at]) if weighed.degeneration_penalty else None,
            score=float(scores[at]),
            source=sources[at],
        )
        for at in scores.argsort(descending=True).tolist()
    )


def sources_by_scorer(logits: Tensor) -> list[int | None]:
    """From scaled cosines [candidates, photos]: the photo in which a candidate clearly beats the usual one."""
    gain, photo = (logits - logits.median(0).values).max(1)
    return [int(where) if much > 2 else None for much, where in zip(gain, photo, strict=True)]
