"""Keeping out relatives, names and years that nobody gave. No photo shows who is whose sister."""

import re
from collections.abc import Iterator
from functools import lru_cache

import torch
from pydantic import Field
from torch import Tensor

from ...models.tokens import TokenTable
from ...text.languages import is_foreign
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm

_RELATIVE = (
    r"(?i) ?(?:(?:grand|step)?(?:mother|father|parent|son|daughter)|mom|mum|dad|mommy|daddy|brother|sister|sibling"
    r"|wife|husband|aunt|uncle|cousin|niece|nephew|grand(?:ma|pa|child|children|kid)|family|relative|girlfriend|boyfriend"
    r")s?$"
)
_NAME_OR_NUMBER = r" (?!I$)[A-Z]| ?\d"


class Inventions(BuiltInTerm):
    """A cost for a word of kinship and, inside a sentence, for a capital or a digit, unless the prompt has the word."""

    invention_penalty: Weight = Field(
        default=0.0, description="The cost of a relative, a name or a number that is not given."
    )

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if is_foreign(state.prompt.brief.language):  # Its words are English, and a German noun has a capital.
            return
        yield _not_given(state.table, _RELATIVE, state.prompt.given), -self.invention_penalty
        if state.sentence.strip() and not state.sentence.strip().isdigit():
            yield _not_given(state.table, _NAME_OR_NUMBER, state.prompt.given), -self.invention_penalty


@lru_cache(64)
def _not_given(table: TokenTable, pattern: str, given: str) -> Tensor:
    """The tokens of this kind that begin no word of `given`."""
    words = {form for word in re.findall(r"\w+", given) for form in (word, word.lower(), word.capitalize())}
    words.update(re.findall(r"\d", given))  # Many tokenizers spell a number digit by digit.
    starts = table.spelled(space + word[: end + 1] for word in words for end in range(len(word)) for space in ("", " "))
    tokens = table.matching(pattern)
    return tokens[~torch.isin(tokens, torch.tensor(starts, dtype=torch.long))]
