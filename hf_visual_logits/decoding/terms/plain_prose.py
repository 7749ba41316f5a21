"""Keeping markup, quotes and line breaks out of a story."""

from collections.abc import Iterator

from pydantic import Field

from ..state import StoryState
from ..term import Bonus, CountingTerm

_MARKUP = r"[*#_|{}~^=@\\/()\"“”`\t\xa0]|\.\.|…|''|--|http|www"
_STRAY = 20.0  # A cost, not a ban, so that some token is always left.


class PlainProse(CountingTerm):
    plain_prose: bool = Field(default=False, description="A high cost for markup, quotes and line breaks.")

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if state.sentences_left is None:
            return
        may_break_line = not state.sentence and (state.prompt.numbered or not state.sentences.spans)
        markup = _MARKUP if may_break_line else rf"{_MARKUP}|[\n\r]"
        yield state.table.matching(f"(?s).*(?:{markup})"), -_STRAY
        yield list(state.table.silent), -_STRAY
