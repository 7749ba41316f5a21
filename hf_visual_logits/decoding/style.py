"""Costs that keep a small model from repeating itself, or straying from prose."""

from itertools import pairwise

import torch
from torch import Tensor

from .history import Tokens
from .pacing import end_mark_bonus
from .position import Position
from .prompts import Prompt
from .settings import Settings
from .tokens import TokenTable

_RECENT_TOKENS = 100
_OPENER_SHARE, _PAIR_SHARE, _TRIPLE_SHARE = 0.5, 1.7, 4.0  # of `repeat_penalty`
_STRAY = 20.0


def style_bonus(story: Tokens, prompt: Prompt, position: Position, table: TokenTable, settings: Settings) -> Tensor:
    """[vocabulary]. These are finite costs, not bans, so some token is always left."""
    bonus = table.end_marks * end_mark_bonus(position, settings) - settings.filler_penalty * table.fillers
    if settings.repeat_penalty and (recent := [token for token in story[-_RECENT_TOKENS:] if token < table.size]):
        bonus -= settings.repeat_penalty * _repetition(recent, table)
        bonus[prompt.copies.get(story[-2:], [])] -= settings.repeat_penalty * _TRIPLE_SHARE
    if settings.plain_prose and position.sentences_left is not None:
        begun = bool(position.sentences.spans or position.sentences.rest)
        bonus -= _STRAY * (table.not_prose | table.line_breaks if begun else table.not_prose)
    return bonus


def _repetition(story: list[int], table: TokenTable) -> Tensor:
    """How far each token would repeat a content word, a sentence's first word, a pair of tokens, or a triple."""
    uses = torch.zeros(table.size + 1).index_add_(0, table.stems[story], torch.ones(len(story)))
    uses[0] = 0
    repetition = uses[table.stems]
    if table.end_marks[story[-1]]:
        openers = [story[0], *(token for before, token in pairwise(story) if table.end_marks[before])]
        return repetition.index_add_(0, torch.tensor(openers), torch.full((len(openers),), _OPENER_SHARE))
    for at in range(1, len(story)):
        if story[at - 1] == story[-1]:
            repetition[story[at]] += _TRIPLE_SHARE if at > 1 and story[at - 2] == story[-2] else _PAIR_SHARE
    return repetition
