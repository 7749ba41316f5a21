"""What each token of a vocabulary is, worked out once per tokenizer."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..data.sentences import CLOSERS, END_MARKS

THINK_START, THINK_END = "<think>", "</think>"

_FUNCTION_WORDS = re.compile(
    "a|an|as|at|be|by|do|he|i|if|in|is|it|me|my|no|of|on|or|so|to|up|us|we"
    "|the|and|was|for|they|were|this|with|had|there|some|that|all|out|our|are|his|her|she|their|but|from|have|has"
    "|then|when|them|you|not|into|him|its|who|will|would|could|been|these|those|your|can|did"
)
# What a small model says when it has nothing to say: "everyone was having a great time".
_FILLERS = (
    "amazing|awesome|best|enjoying|everyone|excited|fun|good|great|having|interesting|lot|nice|really|so|time|very"
    "|wonderful"
)


class TokenTable:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.size = len(tokenizer)
        # Decoded after another token, since SentencePiece drops the space of a text's first word.
        self.anchor = tokenizer("a", add_special_tokens=False).input_ids[-1:]
        skipped = len(_decode(tokenizer, self.anchor))
        pairs = [[*self.anchor, token] for token in range(self.size)]
        self.pieces = [text[skipped:] for text in tokenizer.batch_decode(pairs, clean_up_tokenization_spaces=False)]

        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        thinking = {token for token, piece in enumerate(self.pieces) if piece.strip() in (THINK_START, THINK_END)}
        self.silent = frozenset((special | set(tokenizer.all_special_ids)) - thinking)

        closers = re.escape(CLOSERS)
        self.end_marks = self._matching(rf" ?[{closers}]?[{END_MARKS}][{closers}]*\s*$")
        self.closers = self._matching(rf"(?:[{closers}]+| '')\s*$")
        self.digits = self._matching(r"\d")
        self.words = self._matching(r" ?[^\W\d_]")
        self.word_tails = self._matching("[a-z]")
        self.fillers = self._matching(f"(?i) ?(?:{_FILLERS})$")
        self.function_words = self._matching(f" (?:{_FUNCTION_WORDS.pattern})$")
        self.brackets = self._matching(r".*[\[\]]")
        self.line_breaks = self._matching(r"(?s).*[\n\r]")
        self.not_prose = self._matching(r"(?s).*(?:[*#_|{}~^=@\\/()\"“”`\t\xa0]|\.\.|…|''|--|http|www)")
        self.not_prose[sorted(self.silent)] = True

        # Forms of one content word share a number, so that "dancing" repeats "dance". Other tokens have 0.
        numbers = {"": 0}
        self.stems = torch.tensor([numbers.setdefault(_stem(piece), len(numbers)) for piece in self.pieces])

    def text(self, tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int]) -> str:
        """The text that these tokens add to what came before them."""
        spoken = [token for token in tokens if token < self.size and token not in self.silent]
        return _decode(tokenizer, [*self.anchor, *spoken])[len(_decode(tokenizer, self.anchor)) :]

    def texts(self, tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int]) -> list[str]:
        """The text that each token adds. A character that is split over tokens goes to the last of them."""
        so_far = [self.text(tokenizer, tokens[:count]).rstrip("\ufffd") for count in range(len(tokens) + 1)]
        return [after[len(before) :] for before, after in pairwise(so_far)]

    def mask(self, tokens: Iterable[int]) -> Tensor:
        mask = torch.zeros(self.size, dtype=torch.bool)
        mask[list(tokens)] = True
        return mask

    def _matching(self, pattern: str) -> Tensor:
        match = re.compile(pattern).match
        return self.mask(token for token, piece in enumerate(self.pieces) if match(piece) and token not in self.silent)


_tables: WeakKeyDictionary[PreTrainedTokenizerBase, TokenTable] = WeakKeyDictionary()
_lock = Lock()


def token_table(tokenizer: PreTrainedTokenizerBase) -> TokenTable:
    with _lock:
        if tokenizer not in _tables or _tables[tokenizer].size != len(tokenizer):
            _tables[tokenizer] = TokenTable(tokenizer)
        return _tables[tokenizer]


def end_tokens(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, given: Any = None) -> list[int]:
    """The tokens at which `generate()` stops."""
    for ids in (given, model.generation_config.eos_token_id, tokenizer.eos_token_id):
        if ids is not None:
            tokens = torch.as_tensor(ids).flatten().tolist()
            if known := [token for token in tokens if 0 <= token < len(tokenizer)]:
                return known
            raise ValueError(f"eos_token_id={ids} is not in the tokenizer's vocabulary")
    return []


def context_length(model: PreTrainedModel) -> int:
    config = model.config.get_text_config()
    limit = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    return limit if limit and limit > 0 else sys.maxsize


def input_device(model: PreTrainedModel) -> torch.device:
    """Offloaded weights are on no device. accelerate's hooks move the inputs to where they run."""
    return torch.device("cpu") if model.device.type == "meta" else model.device


def _decode(tokenizer: PreTrainedTokenizerBase, tokens: list[int]) -> str:
    return tokenizer.decode(tokens, clean_up_tokenization_spaces=False)


def _stem(piece: str) -> str:
    word = piece.strip().lower()
    begins_word = piece[:1] == " " or piece[:1].isupper()
    is_content = (begins_word and len(word) > 2) or (word[:1] >= "\u3400")
    if not (is_content and word.isalpha()) or _FUNCTION_WORDS.fullmatch(word):
        return ""
    return re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word)
