"""Keeping markup, quotes and line breaks out of a story."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..shaping import Bonus
from ..state import StoryState

_MARKUP = r"[*#_|{}~^=@\\/()\"“”`\t\xa0]|\.\.|…|''|--|http|www"
_STRAY = 20.0  # A cost, not a ban, so that some token is always left.


@dataclass(frozen=True)
class PlainProse:
    plain_prose: bool = False

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if state.sentences_left is None:
            return
        may_break_line = not state.sentence and (state.prompt.numbered or not state.sentences.spans)
        markup = _MARKUP if may_break_line else rf"{_MARKUP}|[\n\r]"
        yield state.table.matching(f"(?s).*(?:{markup})"), -_STRAY
        yield list(state.table.silent), -_STRAY
