"""Ending each sentence in good time, and the story after its last photo. No ban is ever lifted."""

import re

import torch
from torch import Tensor

from ..data.sentences import count_words, find_sentences, has_words
from .position import Position
from .settings import Settings
from .tokens import TokenTable

_TOO_SHORT = 6.0
_PER_WORD_TOO_LONG = 1.0


def constrain(log_p: Tensor, position: Position, ends: Tensor, table: TokenTable, settings: Settings) -> Tensor:
    """`log_p` with the tokens that may not come next at -inf. `ends` marks the end-of-text tokens."""
    if position.sentences_left is None:
        return log_p
    if position.sentences_left == 0:
        return _end_story(log_p, position, ends, table)
    if not (position.sentences_left == 1 and _may_be_whole(position.sentences.rest)):
        log_p = only(log_p, ~ends)
    if count_words(position.sentences.rest) >= settings.max_sentence_words:
        return only(log_p, table.end_marks if has_words(position.sentences.rest) else table.words)
    return log_p


def end_mark_bonus(position: Position, settings: Settings) -> float:
    """Below zero for a stub of a sentence, and rising once it is long, so that it ends at a natural place."""
    sentence = position.sentences.rest
    words = count_words(sentence)
    if position.sentences_left is None:
        return 0.0
    if words < settings.min_sentence_words and settings.min_sentence_words > 1:
        is_other_dot = sentence[-1:].isdigit() or (words and not find_sentences(sentence + ".").spans)  # 3.5, Mr.
        return 0.0 if is_other_dot else -_TOO_SHORT
    return _PER_WORD_TOO_LONG * max(0, words - (settings.long_sentence_words or words))


def only(log_p: Tensor, allowed: Tensor) -> Tensor:
    """If another processor has banned all that is allowed, forcing waits."""
    narrowed = log_p.masked_fill(~allowed, -torch.inf)
    return narrowed if narrowed.max() > -torch.inf else log_p


def _end_story(log_p: Tensor, position: Position, ends: Tensor, table: TokenTable) -> Tensor:
    if log_p[ends].max() == -torch.inf:
        return log_p
    text = position.sentences.text
    may_follow = torch.zeros_like(ends)
    if re.search(r"\d\.$", text):
        may_follow |= table.digits
    if not position.sentences.rest and _has_open_quote(text):
        may_follow |= table.closers
    # Whatever would begin another sentence counts towards ending, so that a beam pays nothing for it.
    ending = log_p.masked_fill(may_follow, -torch.inf).logsumexp(0)
    scores = log_p.masked_fill(~may_follow, -torch.inf)
    scores[ends] = log_p[ends].log_softmax(0) + ending
    return scores


def _may_be_whole(sentence: str) -> bool:
    """Only what follows "at 9 p.m." or "and then…" shows whether the sentence is over."""
    return sentence.endswith((".", "…")) and bool(find_sentences(sentence + " The").spans)


def _has_open_quote(text: str) -> bool:
    pairs = (("“", "”"), ("(", ")"), ("«", "»"), ("「", "」"), ("``", "''"))
    return text.count('"') % 2 == 1 or any(text.count(left) > text.count(right) for left, right in pairs)
