"""What the planner weighed at each step, kept only when asked for."""

from dataclasses import dataclass, replace

from torch import Tensor

from ..scoring.word_list import words_in
from .aggregates import photo_weights
from .rules import Candidates
from .state import StoryState
from .tokens import stem_of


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
    weights = photo_weights(state.photo, len(state.album), state.album.settings.sigma)
    return Step(photo=state.photo, weights=tuple(weights.tolist()), candidates=candidates)


def _sources(weighed: Candidates, state: StoryState) -> list[int | None]:
    album, tokens = state.album, weighed.tokens.tolist()
    if state.prompt.holds == "scenes":  # the photo whose scene has the word, the current one before any other
        stems = [{stem_of(f" {word}") for word in words_in(str(scene))} - {""} for scene in album.scenes]
        order = [state.photo, *range(len(album))]
        return [next((at for at in order if stem_of(state.table.pieces[t]) in stems[at]), None) for t in tokens]
    if album.words:
        return [album.words.source(token, state.photo) for token in tokens]
    if weighed.matches is None or len(weighed.matches) < len(tokens) or album.settings.merge_photos:
        return [None] * len(tokens)
    gain, photo = (weighed.matches - weighed.matches.median(0).values).max(1)  # over the usual candidate
    return [int(where) if much > 2 else None for much, where in zip(gain, photo, strict=True)]
