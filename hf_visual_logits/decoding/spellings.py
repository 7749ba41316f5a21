"""The lexicon's words in a language model's tokens."""

from collections import defaultdict
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..models.tokens import TokenTable, spell
from ..scoring.lexicon import Lexicon
from ..text.sentences import FUNCTION_WORDS, is_unspaced
from .history import Tokens

_LONGEST = 8


class Spellings:
    def __init__(self, lexicon: Lexicon, tokenizer: PreTrainedTokenizerBase, table: TokenTable) -> None:
        following: dict[Tokens, list[tuple[int, int]]] = defaultdict(list)  # tokens so far -> (word, next token)
        function_words = set(table.spelled(f" {word}" for word in FUNCTION_WORDS))
        for word, text in enumerate(lexicon.words):
            spelling = spell(tokenizer, text if is_unspaced(text) else f" {text}")
            # The unknown token is no spelling, and "a" must stay free to be a word, not the start of "aunts".
            if table.silent.isdisjoint(spelling) and not (len(spelling) > 1 and spelling[0] in function_words):
                for at, token in enumerate(spelling[:_LONGEST]):
                    following[spelling[:at]].append((word, token))
            # The first letters of a capitalised word would favour any name, so only whole ones count.
            if len(capitalised := spell(tokenizer, f" {text.capitalize()}")) == 1:
                following[()].append((word, capitalised[0]))
        self._following = {begun: _grouped(pairs) for begun, pairs in {(): [], **following}.items()}

    def begun(self, story: Tokens) -> Tokens:
        """The story's last tokens, if they are the start of a word."""
        ends = (story[-length:] for length in range(min(len(story), _LONGEST), 0, -1))
        return next((end for end in ends if end in self._following), ())

    def spread(self, values: Tensor, begun: Tokens = ()) -> tuple[Tensor, Tensor]:
        """From a value for each word to the tokens that can follow `begun`, each with the largest among its words."""
        words, tokens, starts = self._following[begun]
        return tokens, torch.from_numpy(np.maximum.reduceat(values.numpy()[words], starts))


def _grouped(pairs: list[tuple[int, int]]) -> tuple[np.ndarray, Tensor, np.ndarray]:
    """The words in the order of their tokens, the distinct tokens, and where each one's words start."""
    words, tokens = np.array(sorted(pairs, key=lambda pair: pair[1]), np.int64).reshape(-1, 2).T
    tokens, starts = np.unique(tokens, return_index=True)
    return words.copy(), torch.from_numpy(tokens), starts


_spellings: WeakKeyDictionary[TokenTable, WeakKeyDictionary[Lexicon, Spellings]] = WeakKeyDictionary()
_lock = Lock()


def spellings_of(lexicon: Lexicon, tokenizer: PreTrainedTokenizerBase, table: TokenTable) -> Spellings:
    with _lock:
        known = _spellings.setdefault(table, WeakKeyDictionary())
    if lexicon not in known:
        known[lexicon] = Spellings(lexicon, tokenizer, table)
    return known[lexicon]
