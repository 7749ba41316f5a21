"""The word check on a whole sentence, at the moment when the model would end it."""

from collections.abc import Iterator

from pydantic import Field

from ...models.tokens import END_MARK
from ...text.sentences import has_words
from ..rules import log_shown_around
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm, Idle

_LIKELY = 0.1  # Below this probability of an end, the text tower's pass is saved.


class SentenceCheck(BuiltInTerm):
    """Ending costs by how unlikely the photos around this one are to show the sentence, so better beams go ahead."""

    sentence_check: Weight = Field(default=0.0, description="The weight of the scorer's verdict on a whole sentence.")

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        album, ends = state.album, state.table.matching(END_MARK)
        if album.scorer and has_words(state.sentence) and state.log_p[ends].exp().sum() > _LIKELY:
            odds = album.log_odds(album.check.embed([state.sentence]))
            shown = log_shown_around(odds, state.focus, state.settings.sigma)
            yield ends, self.sentence_check * float(shown)

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if state.album.scorer is None:
            yield self.settings, "it needs photos"
