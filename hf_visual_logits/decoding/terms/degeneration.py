"""The degeneration penalty (Eq 7 and 14)."""

from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn.functional import normalize

from ..lookahead.passes import Ahead
from ..rules import Candidates
from ..state import StoryState


@dataclass(frozen=True)
class Degeneration:
    degeneration_penalty: float = 0.0  # β

    def looks_ahead(self, state: StoryState) -> bool:
        return True

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        assert ahead
        return replace(candidates, penalty=largest_cosine(ahead), degeneration_penalty=self.degeneration_penalty)


def largest_cosine(ahead: Ahead) -> Tensor:
    """[candidates]: between each one's hidden state and those of the text."""
    return (normalize(ahead.hidden.float(), dim=-1) @ normalize(ahead.before.float(), dim=-1).T).amax(-1).cpu()
