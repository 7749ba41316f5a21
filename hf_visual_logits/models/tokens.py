"""What each token of a vocabulary is, worked out once per tokenizer and only when it is asked for."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..formats.steps import Step
from ..text.sentences import CLOSERS, END_MARKS, FUNCTION_WORDS
from ..text.thinking import THINKING_TOKENS

# Kinds of token, as patterns for `TokenTable.matching`.
END_MARK = rf" ?[{re.escape(CLOSERS)}]?[{END_MARKS}][{re.escape(CLOSERS)}]*\s*$"
CLOSER = rf"(?:[{re.escape(CLOSERS)}]+| '')\s*$"
DIGIT = r"\d"
WORD = r" ?[^\W\d_]"
LINE_BREAK = r"(?s).*[\n\r]"

_ENDINGS = ("ing", "ed", "es", "s", "e")
_ENDING = re.compile(rf"(?<=...)(?:{'|'.join(_ENDINGS)})$")


class TokenTable:
    """It holds no reference to its tokenizer, so that both can be freed."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.size = len(tokenizer)
        # Tokens are decoded after another, since SentencePiece drops the space of a text's first word.
        self._anchor = tokenizer("a", add_special_tokens=False).input_ids[-1]
        # Mistral's SentencePiece decoder gives raw pieces, such as "▁a", unless it is to skip special tokens.
        self._skips_special = tokenizer.decode([self._anchor]) != tokenizer.decode([self._anchor], True)
        self._skipped = len(self._decode(tokenizer, []))
        self.pieces = [text[self._skipped :] for text in self._decode_each(tokenizer)]

        added = {} if is_mistrals(tokenizer) else tokenizer.added_tokens_decoder
        special = {*tokenizer.all_special_ids, *(token for token in added if added[token].special)}
        self.silent = frozenset(token for token in special if self.pieces[token].strip() not in THINKING_TOKENS)
        self._by_piece = dict(zip(self.pieces, range(self.size), strict=True))
        self._matching: dict[str, Tensor] = {}
        self._forms: dict[int, list[int]] = {}

    def matching(self, pattern: str) -> Tensor:
        """The tokens whose text begins with a match of this regular expression. Special tokens have no text."""
        if pattern not in self._matching:
            matches = enumerate(map(re.compile(pattern).match, self.pieces))
            tokens = [token for token, match in matches if match and token not in self.silent]
            self._matching[pattern] = torch.tensor(tokens, dtype=torch.long)
        return self._matching[pattern]

    def is_a(self, pattern: str, token: int) -> bool:
        return token not in self.silent and bool(re.match(pattern, self.pieces[token]))

    def spelled(self, pieces: Iterable[str]) -> list[int]:
        """The tokens that are exactly one of these texts."""
        return [self._by_piece[piece] for piece in pieces if piece in self._by_piece]

    def forms_of(self, token: int) -> list[int]:
        """The tokens for the same content word, such as " dance" and "Dancing". None for a function word."""
        if token not in self._forms:
            stem = stem_of(self.pieces[token])
            spellings = product(("", " "), (str.lower, str.capitalize, str.upper), ("", *_ENDINGS))
            pieces = {space + case(stem + ending) for space, case, ending in spellings if stem}
            self._forms[token] = self.spelled(piece for piece in pieces if stem_of(piece) == stem)
        return self._forms[token]

    def text(self, tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int]) -> str:
        """The text that these tokens add to what came before them."""
        spoken = [token for token in tokens if token < self.size and token not in self.silent]
        return self._decode(tokenizer, spoken)[self._skipped :]

    def texts(self, tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int]) -> list[str]:
        """The text that each token adds. A character that is split over tokens goes to the last of them."""
        so_far = [self.text(tokenizer, tokens[:count]).rstrip("\ufffd") for count in range(len(tokens) + 1)]
        return [after[len(before) :] for before, after in pairwise(so_far)]

    def _decode(self, tokenizer: PreTrainedTokenizerBase, tokens: list[int]) -> str:
        return tokenizer.decode([self._anchor, *tokens], self._skips_special, clean_up_tokenization_spaces=False)

    def _decode_each(self, tokenizer: PreTrainedTokenizerBase) -> list[str]:
        if backend := getattr(tokenizer, "backend_tokenizer", None):  # `batch_decode` loops in Python.
            pairs = [(self._anchor, token) for token in range(self.size)]  # Lists would keep the collector busy.
            return backend.decode_batch(pairs, skip_special_tokens=False)
        return [self._decode(tokenizer, [token]) for token in range(self.size)]


def is_mistrals(tokenizer: PreTrainedTokenizerBase) -> bool:
    """Mistral's own class lacks parts of the usual interface. It exists only where mistral-common is installed."""
    return any(kind.__name__ == "MistralCommonBackend" for kind in type(tokenizer).__mro__)


def stem_of(piece: str) -> str:
    """What the forms of a content word share, or "" for a piece that begins none."""
    word = piece.strip().lower()
    begins_word = piece[:1] == " " or piece[:1].isupper()
    is_content = (begins_word and len(word) > 2) or (word[:1] >= "\u3400")
    return _ENDING.sub("", word) if is_content and word.isalpha() and word not in FUNCTION_WORDS else ""


def spell(tokenizer: PreTrainedTokenizerBase, text: str) -> tuple[int, ...]:
    """The tokens of `text` in the middle of a sentence."""
    before, whole = tokenizer(["a", f"a{text}"], add_special_tokens=False).input_ids
    return tuple(whole[len(before) :])


_tables: WeakKeyDictionary[PreTrainedTokenizerBase, TokenTable] = WeakKeyDictionary()
_locks: WeakKeyDictionary[PreTrainedTokenizerBase, Lock] = WeakKeyDictionary()


def token_table(tokenizer: PreTrainedTokenizerBase) -> TokenTable:
    with _locks.setdefault(tokenizer, Lock()):  # Only those who want the same table wait for it.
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


class PromptTooLongError(ValueError):
    """Unlike other errors in generating, this one is the fault of one album in a batch."""


def left_padded(tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str | list[int]], pad: int) -> dict[str, Tensor]:
    """Padded here, since the tokenizer's own options change its state, and it may have no pad token."""
    rows = [torch.tensor(tokenizer(prompt, verbose=False).input_ids) for prompt in prompts]
    masks = [torch.ones_like(row) for row in rows]
    return {
        "input_ids": pad_sequence(rows, batch_first=True, padding_value=pad, padding_side="left"),
        "attention_mask": pad_sequence(masks, batch_first=True, padding_side="left"),
    }


def room_after(model: PreTrainedModel, prompt_length: int, wanted: int) -> int:
    """How many of the `wanted` tokens fit in the context window."""
    if prompt_length >= (context := context_length(model)):
        raise PromptTooLongError(f"the prompt has {prompt_length} tokens, and the model's context holds {context}")
    return min(wanted, context - prompt_length)


def plain_steps(tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int], end_ids: Sequence[int]) -> list[Step]:
    """The story's tokens up to its end, with nothing but their text."""
    story = tokens[: next((at for at, token in enumerate(tokens) if token in end_ids), None)]
    return [Step(*step) for step in zip(story, token_table(tokenizer).texts(tokenizer, story), strict=True)]


def adds_bos(tokenizer: PreTrainedTokenizerBase) -> bool:
    return bool(tokenizer("a").input_ids[0] == tokenizer.bos_token_id)


def start_of_text(tokenizer: PreTrainedTokenizerBase) -> str:
    """The token that opens a text, unless the tokenizer adds it unasked."""
    return "" if adds_bos(tokenizer) else tokenizer.bos_token or tokenizer.eos_token or ""
