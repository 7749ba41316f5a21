"""A term of your own, which keeps the story to short words: python examples/own_term.py PHOTO..."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from hf_visual_logits import StoryState, Storyteller


@dataclass(frozen=True)
class ShortWords:
    """For a child who is learning to read."""

    letters: int = 6
    cost: float = 4.0

    def __call__(self, state: StoryState) -> Iterator[tuple[Tensor, float]]:
        yield state.table.matching(rf" ?[a-z]{{{self.letters + 1}}}"), -self.cost


print(Storyteller.from_pretrained(terms=[ShortWords()]).tell(sys.argv[1:]))
