"""The word check in every step: the paper's photo score, at the price of a look-up in a table."""

from collections.abc import Iterator

from pydantic import Field

from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm, Idle, shared_out


class ShownWords(BuiltInTerm):
    """A token that begins a picturable word goes by the probability that the photos around this one show the word.

    A word that the prompt gives counts as shown.
    """

    stage = "photo_words"
    absence_penalty: Weight = Field(default=0.0, description="The cost of a picturable word that is surely not shown.")
    sight: Weight = Field(
        default=0.0, description="How far the check decides which picturable word comes, where the model wants one."
    )

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if words := state.words:
            tokens, log_shown = words.shown(state.focus, state.prompt.given)
            if self.absence_penalty:
                yield tokens, self.absence_penalty * log_shown.expm1()
            if self.sight:
                yield shared_out(state, tokens, self.sight * log_shown)

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if state.album.lexicon is None:
            yield self.settings, "it needs photos and a lexicon"
