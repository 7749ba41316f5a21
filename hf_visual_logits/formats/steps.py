"""What the planner weighed at each step, kept only when asked for."""

from dataclasses import dataclass, replace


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
