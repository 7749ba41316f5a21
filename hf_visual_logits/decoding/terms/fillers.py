"""A cost for what a small model says when it has nothing to say: "everyone was having a great time"."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..shaping import Bonus
from ..state import StoryState

_FILLER = (
    "(?i) ?(?:amazing|awesome|best|enjoying|everyone|excited|fun|good|great|having|interesting|lot|nice|really|so"
    "|time|very|wonderful)$"
)


@dataclass(frozen=True)
class Fillers:
    filler_penalty: float = 0.0

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        yield state.table.matching(_FILLER), -self.filler_penalty
