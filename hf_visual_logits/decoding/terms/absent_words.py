"""Keeping out what the photos do not show, so that a party does not become a beach party."""

from collections.abc import Iterator

from pydantic import Field

from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm


class AbsentWords(BuiltInTerm):
    """A cost for each word of the lexicon that suits no photo of the album, unless the prompt gives it."""

    stage = "photo_words"
    absence_penalty: Weight = Field(
        default=0.0, description="The cost of a picturable word that suits none of the photos."
    )

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if words := state.words:
            tokens, absence = words.absence(state.prompt.given)
            yield tokens, -self.absence_penalty * absence
