"""Keeping out what the photos do not show, so that a party does not become a beach party."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..shaping import Bonus
from ..state import StoryState


@dataclass(frozen=True)
class AbsentWords:
    """A cost for each word of the lexicon that suits no photo of the album, unless the prompt gives it."""

    absence_penalty: float = 0.0

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if words := state.album.words:
            tokens, absence = words.absence(state.prompt.given)
            yield tokens, -self.absence_penalty * absence
