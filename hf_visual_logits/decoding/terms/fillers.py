"""A cost for what a small model says when it has nothing to say: "everyone was having a great time"."""

from collections.abc import Iterator

from pydantic import Field

from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm

_FILLER = (
    "(?i) ?(?:amazing|awesome|best|enjoying|everyone|excited|fun|good|great|having|interesting|lot|nice|really|so"
    "|time|very|wonderful)$"
)


class Fillers(BuiltInTerm):
    filler_penalty: Weight = Field(default=0.0, description='The cost of words such as "great" and "fun".')

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        yield state.table.matching(_FILLER), -self.filler_penalty
