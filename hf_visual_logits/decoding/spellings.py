"""The lexicon's words in a language model's tokens."""

from collections import defaultdict
from threading import Lock
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..data.sentences import is_unspaced
from ..scoring.lexicon import Lexicon
from .history import Tokens
from .tokens import TokenTable

_LONGEST = 8


class Spellings:
    def __init__(self, lexicon: Lexicon, tokenizer: PreTrainedTokenizerBase, table: TokenTable) -> None:
        self._size = table.size
        following: dict[Tokens, list[tuple[int, int]]] = defaultdict(list)  # tokens so far -> (word, next token)
        for word, text in enumerate(lexicon.words):
            spelling = _spell(tokenizer, text if is_unspaced(text) else f" {text}")
            # The unknown token is no spelling, and "a" must stay free to be a word, not the start of "aunts".
            if table.silent.isdisjoint(spelling) and not (len(spelling) > 1 and table.function_words[spelling[0]]):
                for at, token in enumerate(spelling[:_LONGEST]):
                    following[spelling[:at]].append((word, token))
            # The first letters of a capitalised word would favour any name, so only whole ones count.
            if len(capitalised := _spell(tokenizer, f" {text.capitalize()}")) == 1:
                following[()].append((word, capitalised[0]))
        self._following = {begun: torch.tensor(pairs).T for begun, pairs in following.items()}

    def first_tokens(self, values: Tensor) -> Tensor:
        """From a value for each word to one for each token: the largest among the words that it begins."""
        return self._spread(values, ())

    def next_tokens(self, values: Tensor, story: Tokens) -> Tensor | None:
        """The same for the tokens that go on with a word that the story has begun."""
        for length in range(min(len(story), _LONGEST), 0, -1):
            if story[-length:] in self._following:
                return self._spread(values, story[-length:])
        return None

    def _spread(self, values: Tensor, begun: Tokens) -> Tensor:
        words, tokens = self._following.get(begun, torch.zeros(2, 0, dtype=torch.long))
        return torch.zeros(self._size).scatter_reduce_(0, tokens, values[words], "amax", include_self=False)


_spellings: WeakKeyDictionary[TokenTable, WeakKeyDictionary[Lexicon, Spellings]] = WeakKeyDictionary()
_lock = Lock()


def spellings_of(lexicon: Lexicon, tokenizer: PreTrainedTokenizerBase, table: TokenTable) -> Spellings:
    with _lock:
        known = _spellings.setdefault(table, WeakKeyDictionary())
        if lexicon not in known:
            known[lexicon] = Spellings(lexicon, tokenizer, table)
        return known[lexicon]


def _spell(tokenizer: PreTrainedTokenizerBase, text: str) -> Tokens:
    """The tokens of `text` in the middle of a sentence."""
    before, whole = tokenizer(["a", f"a{text}"], add_special_tokens=False).input_ids
    return tuple(whole[len(before) :])
