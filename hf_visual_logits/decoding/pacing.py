"""One sentence a photo, then the end. Another processor's ban is never lifted: forcing waits instead."""

import re
from collections.abc import Sequence
from math import exp

import torch
from torch import Tensor

from ..models.tokens import CLOSER, DIGIT, END_MARK, LINE_BREAK, WORD
from ..text.sentences import find_sentences, has_words, next_sentence_after, sentence_length
from .state import StoryState


def pace(log_p: Tensor, states: Sequence[StoryState], end_ids: list[int]) -> list[StoryState]:
    """Sets the tokens that may not come next to -inf in `log_p` [rows, vocabulary]. Returns the stories that go on."""
    ends = torch.tensor(end_ids, dtype=torch.long, device=log_p.device)
    _forbid_ending(log_p, [state.row.index for state in states if _must_go_on(state, end_ids)], ends)
    going_on = []
    for state in states:
        row = log_p[state.row.index]
        if state.sentences_left is not None and not set(end_ids).isdisjoint(state.tokens):
            _keep_only(row, ends)
        elif state.sentences_left == 0 and not state.thinking and row[ends].max() > -torch.inf:
            _end_story(row, state, ends)
        elif not state.thinking:
            if _may_be_over(state):
                _end_instead(row, state.table.matching(next_sentence_after(state.sentence)).to(row.device), ends)
            if (forced := _forced(state)) is not None:
                _keep_only(row, forced.to(row.device))
            going_on.append(state)
    return going_on


def _must_go_on(state: StoryState, end_ids: list[int]) -> bool:
    if not set(end_ids).isdisjoint(state.tokens):
        return False
    return state.thinking or bool(state.sentences_left and not _may_be_over(state))


def _may_be_over(state: StoryState) -> bool:
    """Only what follows "at 9 p.m." or "and then…" shows whether the last sentence is over."""
    sentence = state.sentence
    return state.sentences_left == 1 and sentence.endswith((".", "…")) and bool(find_sentences(f"{sentence} The").spans)


def _forbid_ending(log_p: Tensor, rows: list[int], ends: Tensor) -> None:
    where = ends.new_tensor(rows)[:, None], ends
    before = log_p[where].tolist()
    log_p[where] = -torch.inf
    for row, scores in zip(rows, before, strict=True):
        # Only where ending is likely can it be all that another processor has left, so only such a row is searched.
        if sum(map(exp, scores)) > 0.5 and log_p[row].max() == -torch.inf:
            log_p[row, ends] = log_p.new_tensor(scores)


def _forced(state: StoryState) -> Tensor | None:
    """The only tokens that may come next, where the story has no other way on."""
    if not state.sentences_left:
        return None
    if sentence_length(state.sentence) >= state.settings.max_sentence_words:
        return state.table.matching(END_MARK if has_words(state.sentence) else WORD)
    if state.prompt.numbered and state.sentences.spans and state.sentences.spans[-1][1] == len(state.text):
        if re.search(r"\n\d+\.$", state.text):  # The line had no full stop, and the next has begun.
            return None
        return torch.cat([state.table.matching(LINE_BREAK), *_same_sentence(state)])
    return None


def _same_sentence(state: StoryState) -> list[Tensor]:
    """The tokens that would go on with a sentence that looks finished: "3.|5", "9 p.|m", or a closing quote."""
    digits = [DIGIT] if re.search(r"\d\.$", state.text) else []
    letters = [r"m\.?$"] if re.search(r"\d ?[ap]\.$", state.text) else []
    closers = [CLOSER] if not state.sentence and _has_open_quote(state.text) else []
    return [state.table.matching(kind) for kind in digits + letters + closers]


def _end_story(row: Tensor, state: StoryState, ends: Tensor) -> None:
    kept = torch.cat([ends[:0].cpu(), *_same_sentence(state)]).to(row.device)
    # Whatever would begin another sentence counts towards ending, so that a beam pays nothing for it.
    ending = row[ends].log_softmax(0) + row.index_fill(0, kept, -torch.inf).logsumexp(0)
    _keep_only(row, torch.cat([kept, ends]))
    row[ends] = ending


def _end_instead(row: Tensor, tokens: Tensor, ends: Tensor) -> None:
    if row[ends].max() > -torch.inf:
        row[ends] = row[ends].log_softmax(0) + row[torch.cat([tokens, ends])].logsumexp(0)
        row[tokens] = -torch.inf


def _keep_only(row: Tensor, tokens: Tensor) -> None:
    kept = row[tokens]
    if (kept > -torch.inf).any():
        row.fill_(-torch.inf)[tokens] = kept


def _has_open_quote(text: str) -> bool:
    pairs = (("“", "”"), ("(", ")"), ("«", "»"), ("「", "」"), ("``", "''"))
    return text.count('"') % 2 == 1 or any(text.count(left) > text.count(right) for left, right in pairs)
