"""The degeneration penalty (Eq 7 and 14)."""

from dataclasses import replace

from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from ..lookahead.passes import Ahead
from ..rules import Candidates
from ..state import StoryState
from ..step_settings import Weight
from ..term import BuiltInTerm


class Degeneration(BuiltInTerm):
    stage = "weighing"
    degeneration_penalty: Weight = Field(
        default=0.0, description="β, the cost of a hidden state that is like an earlier one."
    )

    def looks_ahead(self, state: StoryState) -> bool:
        return True

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        assert ahead
        return replace(candidates, penalty=largest_cosine(ahead), degeneration_penalty=self.degeneration_penalty)


def largest_cosine(ahead: Ahead) -> Tensor:
    """[candidates]: between each one's hidden state and those of the text."""
    return (normalize(ahead.hidden.float(), dim=-1) @ normalize(ahead.before.float(), dim=-1).T).amax(-1).cpu()
