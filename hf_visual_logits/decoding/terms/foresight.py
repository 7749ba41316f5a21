"""Paying a word for the photo's words that it leads up to, so that they are not forced in."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from ...models.tokens import END_MARK
from ...text.sentences import count_words
from ..lookahead.passes import Ahead
from ..rules import Candidates
from ..state import StoryState
from ..step_settings import Weight
from ..term import Idle
from .word_bonus import WordValues


class Foresight(WordValues):
    stage = "weighing"
    foresight: Weight = Field(default=0.0, description="The weight of the bonus that a candidate leads up to.")

    @property
    def is_on(self) -> bool:
        return bool(self.foresight)

    def looks_ahead(self, state: StoryState) -> bool:
        """Only until the sentence names something, so that it can end."""
        return state.words is not None and not state.words.named(state.photo, state.sentence)

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if not (self.bonus or self.cued_bonus or self.cue_order or self.urgency) or state.album.lexicon is None:
            yield ["foresight"], "no word has a bonus to lead up to"

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        if not (ahead and self.looks_ahead(state) and (words := state.words)):
            return candidates
        tokens, bonus = words.spellings.spread(self.values(state, words, count_words(state.sentence) + 1)[1])
        # A word with a bonus of its own is not paid twice, or nouns would pile up.
        is_paid = torch.isin(candidates.tokens, torch.cat([tokens[bonus != 0], state.table.matching(END_MARK)]))
        gain = expected_bonus(ahead.logits(), tokens, bonus) * ~is_paid
        return replace(candidates, bonus=candidates.bonus + self.foresight * gain)


def expected_bonus(logits: Tensor, tokens: Tensor, bonus: Tensor) -> Tensor:
    """log E[exp(bonus)] under each row of `logits`, where only these tokens have a bonus."""
    log_p = logits.log_softmax(-1)
    log_p[:, tokens.to(log_p.device)] += bonus.to(log_p.device)
    return log_p.logsumexp(-1).cpu()
