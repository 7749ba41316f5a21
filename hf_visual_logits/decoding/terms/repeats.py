"""A cost for saying again what the story, or a worked example, has said."""

from collections.abc import Iterator
from itertools import pairwise

from pydantic import Field

from ...models.tokens import END_MARK
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm

_RECENT_TOKENS = 100
_TRIPLE = 4.0  # times the cost of any other repeat


class Repeats(BuiltInTerm):
    """For each earlier use of a content word, a sentence's first word, a pair of tokens or a triple."""

    repeat_penalty: Weight = Field(
        default=0.0, description="The cost of a word or a run of tokens that the story has used."
    )

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        table, cost = state.table, -self.repeat_penalty
        if not (story := [token for token in state.tokens[-_RECENT_TOKENS:] if token < table.size]):
            return
        yield [form for token in story for form in table.forms_of(token)], cost
        triples = list(state.prompt.examples.get(state.tokens[-2:], ()))
        if table.is_a(END_MARK, story[-1]):
            openers = [token for before, token in pairwise(story) if table.is_a(END_MARK, before)]
            yield [story[0], *openers], cost
        else:
            again = [at for at in range(1, len(story)) if story[at - 1] == story[-1]]
            thrice = [at for at in again if at > 1 and story[at - 2] == story[-2]]
            triples += [story[at] for at in thrice]
            yield [story[at] for at in again if at not in thrice], cost
        yield triples, _TRIPLE * cost
